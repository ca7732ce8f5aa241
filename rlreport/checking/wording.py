"""The names of the known mistakes, and numbers as a verdict writes them."""

from rlreport.support.formatting import significant

OTHER_UPDATES = {
    "taken": "the target uses the action taken next, which is SARSA",
    "best": "the target uses the best next action, which is Q-learning",
    "mean": "the target uses the mean over next actions, which is Expected SARSA",
    "state": "it learns the values of states by one-step updates, which is TD(0)",
    "first": "only the first visit in an episode counts, which is first-visit MC",
    "every": "every visit in an episode counts, which is every-visit MC",
    "last": "the last visit in an episode counts. Going backwards, it is the one met first",
}
NO_DISCOUNT = "there is no discount: gamma is left out"
PAST_END = (
    "it bootstraps past an end. After terminated = True nothing follows, even if the next state "
    "has values of its own"
)
CUT_ENDS = (
    "a cut is taken for an end. After truncated = True the task would go on, so the target still "
    "includes the next state's value"
)
RELIES_ON_ZERO = (
    "It relies on a terminal state's values staying 0, and does not test for the end. That goes "
    "wrong where an episode can end in a state that also has values, as in Blackjack."
)


def number(value: float, digits: int = 6) -> str:
    """A number to six significant digits, or to `digits`."""
    return significant(float(value), digits)


def operand(value: float) -> str:
    """A number in a sum or a product: in brackets if it is negative."""
    return f"({number(value)})" if value < 0 else number(value)


def known(mistakes: list[str]) -> list[str]:
    """A line for each known mistake."""
    return [f"Known mistake: {mistake}." for mistake in mistakes]
