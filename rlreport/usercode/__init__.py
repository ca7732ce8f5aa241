"""Run a user's own Python code: seeded, watched for hangs, and with all that it reads recorded."""

from rlreport.usercode import isolation
from rlreport.usercode.inputs import Inputs, changed
from rlreport.usercode.loading import UserCode, current, explained, place
from rlreport.usercode.worker import watching

__all__ = [
    "Inputs",
    "UserCode",
    "changed",
    "current",
    "explained",
    "isolation",
    "place",
    "watching",
]
