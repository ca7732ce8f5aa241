"""Diagrams of ideas: the loop, the crossing, backups and generalised policy iteration."""

from dataclasses import dataclass
from itertools import pairwise

from rlreport.publish.course import crossing as river
from rlreport.publish.course import svg
from rlreport.publish.course.svg import Point, arrow, box, circle, line, symbol, text
from rlreport.support import formatting

_STATE, _ACTION = 8, 4.5  # Radii in a backup diagram.
_STAR = "\N{ASTERISK OPERATOR}"


def loop() -> str:
    """The agent and its environment."""
    picture = svg.picture(
        "The agent sends an action to the environment, which sends back a reward and a state.",
        340,
        150,
        box(180 + 25j, 120, 40, "tint"),
        text(180 + 25j, "Agent"),
        box(180 + 125j, 120, 40, "tint"),
        text(180 + 125j, "Environment"),
        arrow(240 + 25j, 280 + 25j, 280 + 125j, 241 + 125j),
        text(310 + 65j, "action"),
        symbol(310 + 84j, "A", "t"),
        arrow(120 + 115j, 85 + 115j, 85 + 35j, 119 + 35j),
        text(116 + 65j, "reward"),
        symbol(116 + 84j, "R", "t+1"),
        arrow(120 + 135j, 60 + 135j, 60 + 15j, 119 + 15j),
        text(32 + 65j, "state"),
        symbol(32 + 84j, "S", "t+1"),
    )
    return svg.figure("One step: the agent acts, and the environment responds.", picture)


def crossing() -> str:
    """The running example, drawn from its table of moves."""
    place = {"bank": 34 + 100j, "rock": 168 + 100j, river.END: 302 + 100j}
    radius = 27
    parts = [
        box(place[river.END], 68, 2 * radius, "end"),
        *(circle(place[state], radius, "tint") for state in river.STATES),
        *(text(at, name) for name, at in place.items()),
    ]
    for (state, action), moves in river.MOVES.items():
        side, style = (-1j, "") if action == "wade" else (1j, "accent")
        depth = 88 if (state, action) == ("rock", "jump") else 58
        dot = place[state] + 67 + side * depth
        reward = formatting.significant(river.REWARD[action], 6)
        parts += [
            line(svg.towards(place[state], dot, radius), dot, style=style),
            circle(dot, _ACTION, f"solid {style}"),
            text(dot + side * 18, f"{action}, {reward}", style),
        ]
        for successor, chance in moves.items():
            to = place[successor]
            back = to.real < dot.real
            # A way back swings under the state, clear of the way out.
            bend = complex(to.real, dot.imag) + (0 if successor == state else 40j - 45)
            bend = bend if back else (dot + to) / 2
            reach = radius + (9 if successor == river.END else 1)
            tip = svg.towards(to, bend, reach)
            parts.append(arrow(dot, tip, bend=bend if back else None, style=style))
            if chance < 1:
                middle = (dot + 2 * bend + tip) / 4 if back else (dot + tip) / 2
                beside = middle + (-12 if back else 12) + 10j
                parts.append(text(beside, formatting.significant(chance, 6), style))
    picture = svg.picture(
        "Wading leads from the bank to the rock and from the rock to the far side. A jump leads to "
        "the same place half the time, and otherwise to the bank.",
        340,
        222,
        *parts,
    )
    return svg.figure(
        "The crossing. Each dot is an action, with its reward; where its arrows fork, each "
        "carries its probability.",
        picture,
    )


@dataclass(frozen=True)
class _Backup:
    """A backup diagram.

    Attributes:
        title: Its heading.
        description: What it shows, in words.
        levels: A word for each row of nodes, from the root. The first letter is `s` for a state,
            `a` for an action or `e` for the end. Then `+` averages over every branch, `^` takes
            the best, `~` skips steps, and nothing takes the one sample.
        labels: A symbol for each row.
    """

    title: str
    description: str
    levels: str
    labels: str


_ALL_ACTIONS = "A state, each of its actions, and each state that they can lead to"
_ALL_STATES = "An action, each state that it can lead to, and each action there"
_ONE_STATE = "An action, the one state that followed, and"
_BACKUPS = {
    "v": _Backup("State value", f"{_ALL_ACTIONS}.", "s a+ s+", "s a s′"),
    "q": _Backup("Action value", f"{_ALL_STATES}.", "a s+ a+", "s,a s′ a′"),
    "v*": _Backup("Best state value", f"{_ALL_ACTIONS}; the best counts.", "s a^ s+", "s a s′"),
    "q*": _Backup("Best action value", f"{_ALL_STATES}; the best counts.", "a s+ a^", "s,a s′ a′"),
    "dp": _Backup("DP", f"{_ALL_ACTIONS}.", "s a+ s+", ""),
    "mc": _Backup("Monte Carlo", "One path from a state to the episode's end.", "s a s e~", ""),
    "td": _Backup("TD(0)", "A state, the action taken and the state that followed.", "s a s", ""),
    "2-step": _Backup("2-step TD", "One path of two steps from a state.", "s a s a s", ""),
    "n-step": _Backup("n-step TD", "One path of n steps from a state.", "s a s a~ s", ""),
    "to-the-end": _Backup("Monte Carlo", "One path from a state to the end.", "s a s a~ s a e", ""),
    "sarsa": _Backup("SARSA", f"{_ONE_STATE} the action taken there.", "a s a", ""),
    "expected": _Backup("Expected SARSA", f"{_ONE_STATE} each action there.", "a s a+", ""),
    "q-learning": _Backup("Q-learning", f"{_ONE_STATE} the best action there.", "a s a^", ""),
}


def backups(caption: str, *names: str) -> str:
    """Backup diagrams side by side.

    Args:
        caption: What to say under them.
        *names: Keys of `_BACKUPS`, such as `v`, `q*` and `sarsa`.
    """
    depth = max(len(_BACKUPS[name].levels.split()) for name in names)
    return svg.figure(caption, *(_backup(_BACKUPS[name], depth) for name in names))


def _backup(backup: _Backup, depth: int) -> str:
    levels = backup.levels.split()
    margin = 26 if backup.labels else 0
    leaves = 2 ** sum(level[-1] in "+^" for level in levels)
    width = max(margin + 32 * leaves, 8.2 * len(backup.title), 88)
    row = [complex((width + margin) / 2, 38)]
    lines, nodes, spread = [], [_node(row[0], levels[0])], 32.0
    for level in levels[1:]:
        shifts = (-spread, spread) if level[-1] in "+^" else (0.0,)
        spread /= len(shifts)
        families = [(parent, [parent + shift + 44j for shift in shifts]) for parent in row]
        row = [child for _, children in families for child in children]
        nodes += [_node(child, level) for child in row]
        for parent, children in families:
            style = "dotted" if level.endswith("~") else ""
            lines += [line(parent, to, style=style) for to in children]
            if level.endswith("^"):
                left, right = (svg.towards(parent, child, 24) for child in children)
                lines.append(svg.curve(left, (left + right) / 2 + 9j, right, "accent thick"))
    labels = [symbol(complex(14, 38 + 44 * k), s) for k, s in enumerate(backup.labels.split())]
    title = text(complex(width / 2, 11), backup.title)
    description = f"{backup.title}. {backup.description}"
    return svg.picture(description, width, 44 * depth + 6, title, *lines, *nodes, *labels)


def _node(at: Point, level: str) -> str:
    if level[0] == "e":
        return box(at, 2 * _STATE, 2 * _STATE, "end")
    return circle(at, _STATE, "tint") if level[0] == "s" else circle(at, _ACTION, "solid")


def policy_iteration() -> str:
    """Evaluation and improvement, closing in on the optimum."""
    top, bottom, optimum = 20 + 22j, 20 + 178j, 290 + 100j
    shares = (0.14, 0.3, 0.46, 0.6, 0.72, 0.82)
    stops = [
        edge + share * (optimum - edge)
        for edge, share in zip((top, bottom) * 3, shares, strict=True)
    ]
    start = 22 + 108j
    picture = svg.picture(
        "A path zigzags between two lines that meet at the optimum. On one, the values match the "
        "policy; on the other, the policy is greedy.",
        340,
        200,
        line(top, optimum, bottom, style="thick"),
        *(
            arrow(*leg, style="accent" if leg[1].imag < optimum.imag else "")
            for leg in pairwise([start, *stops])
        ),
        circle(start, 3, "solid"),
        text(start + 15j, "start"),
        circle(optimum, _ACTION, "solid"),
        symbol(optimum + 24 - 11j, "v", _STAR),
        symbol(optimum + 24 + 11j, "π", _STAR),
        text(226 + 22j, "Evaluation makes the values", "accent"),
        text(226 + 40j, "match the policy", "accent"),
        text(226 + 160j, "Improvement makes"),
        text(226 + 178j, "the policy greedy"),
    )
    return svg.figure(
        "Generalised policy iteration. Each step undoes part of what the other did, until the "
        "values match the policy and the policy is greedy.",
        picture,
    )
