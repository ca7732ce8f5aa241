"""Jobs for helper processes, which must be able to import them."""

from rlreport import usercode  # noqa: F401

# These stand in for jobs of the package, so their frames must not pass for a user's.
exec(
    compile(
        """
def call(reference, times=1):
    function = usercode.current().function(reference)
    return [function() for _ in range(times)][-1]

def watched(reference):
    steps = []
    with usercode.watching(lambda: len(steps)):
        return usercode.current().function(reference)(steps)
""",
        "<jobs>",
        "exec",
    )
)
