"""Watch someone's code: is it Q-learning, and if not, where does it differ?"""

from rlreport.checking.functions import check
from rlreport.checking.verdicts import Verdict

__all__ = ["Verdict", "check"]
