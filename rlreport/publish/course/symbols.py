"""The course's symbols: all of them for the notation page, and for each page those that it uses."""

import re
from typing import NamedTuple

from rlreport.publish.writeup.paths import DOCS
from rlreport.support.files import read_text


class Symbol(NamedTuple):
    """One entry of the notation.

    Attributes:
        written: The symbol, as Markdown.
        meaning: What it stands for, as Markdown.
        pattern: Finds it in TeX.
        code: Its name in the package, as Markdown, if it has one.
    """

    written: str
    meaning: str
    pattern: str
    code: str = ""


ALL = (
    Symbol(
        r"$\mathcal S$, $\mathcal A$",
        "the sets of states and actions",
        r"\\mathcal [SA]",
        "`n_states`, `n_actions`",
    ),
    Symbol("$s$, $a$, $r$", "a state, an action and a reward", r"\b[sar]\b"),
    Symbol("$s'$, $a'$", "the next state and action", r"\b[sa]'"),
    Symbol("$S_t$, $A_t$", "the state and action at step $t$", r"\b[SA]_"),
    Symbol("$R_{t+1}$", "the reward that follows step $t$", r"\bR_(?!\{\\max)"),
    Symbol(
        "$S$, $A$, $R$, $S'$, $A'$",
        "one step's state, action and reward, and the next state and action",
        r"\b[SA]'",
        "`S`, `A`, `R`, `S2`, `A2`",
    ),
    Symbol(r"$R_{\max}$", "the largest size of any reward", r"R_\{\\max"),
    Symbol("$T$", "the step at which an episode ends", r"(?<![A-Za-z])T\b"),
    Symbol(
        r"$p(s', r \mid s, a)$",
        "the [dynamics](problem.md#markov-decision-processes)"
        ": the chance that $a$ in $s$ leads to $s'$ and pays $r$",
        r"\bp\b",
        "`MDP`",
    ),
    Symbol(
        r"$\gamma$",
        "the discount, from 0 to 1: the share that a reward keeps for each step of delay",
        r"\\gamma",
        "`gamma`",
    ),
    Symbol(
        "$G_t$",
        "the [return](problem.md#the-return): the discounted sum of the rewards after step $t$",
        r"\bG(\b|_)",
    ),
    Symbol(
        r"$\pi(s)$, $\pi(a \mid s)$",
        "a [policy](problem.md#policies): its action in $s$, or its chance of taking $a$",
        r"\\pi",
        "`policy`",
    ),
    Symbol(r"$\mathbb E_\pi$", r"the expectation when following $\pi$", r"\\mathbb E"),
    Symbol(
        r"$v_\pi$, $q_\pi$",
        "a policy's [values](problem.md#values)"
        ": the expected return from a state, and from a state and action",
        r"[vq]_\{?\\pi",
    ),
    Symbol(
        r"$v_*$, $q_*$, $\pi_*$",
        "the [optimal](bellman.md#the-best-policy) values and policy",
        r"(v|q|pi)_\*",
    ),
    Symbol("$V$, $Q$", "estimates of state and action values", r"\b[VQ](\b|_)", "`values`, `q`"),
    Symbol(
        r"$B_\pi$, $B_*$",
        "a [backup](bellman.md#why-there-is-exactly-one-solution)"
        " of every state, for a policy and for the optimum",
        r"\bB",
    ),
    Symbol(r"$\lVert V \rVert$", r"the largest $\lvert V(s) \rvert$", r"\\lVert"),
    Symbol(r"$\Delta$", "the largest change in a sweep", r"\\Delta", "`residuals`"),
    Symbol(r"$\theta$", "the change below which sweeps stop", r"\\theta", "`theta`"),
    Symbol("$N$", "a count of visits", r"\bN\b", "`visits`"),
    Symbol(r"$\sigma^2$", "the variance of a return", r"\\sigma"),
    Symbol(
        r"$\alpha$",
        "the [step size](mc-prediction.md#a-constant-step-size), or learning rate",
        r"\\alpha",
        "`alpha`",
    ),
    Symbol(
        r"$\varepsilon$",
        "the chance of a [random action](mc-control.md#soft-policies)",
        r"\\varepsilon",
        "`epsilon`",
    ),
    Symbol(
        r"$b(a \mid s)$",
        "the behaviour policy, which plays the episodes",
        r"(?<![A-Za-z])b\b",
        "`behaviour`",
    ),
    Symbol(
        r"$\rho$", "the [importance-sampling ratio](mc-control.md#off-policy-learning)", r"\\rho"
    ),
    Symbol(
        r"$\delta$", "the [TD error](side-by-side.md#from-the-incremental-mean-to-td)", r"\\delta"
    ),
    Symbol("$G_{t:t+n}$", "the [n-step return](td-to-mc.md#n-step-methods)", r"G_\{t:", "`n`"),
    Symbol(
        r"$\lambda$, $z$",
        "the decay of an [eligibility trace](td-to-mc.md#eligibility-traces), and the trace",
        r"\\lambda",
        "`trace_decay`",
    ),
    Symbol(r"$\leftarrow$", "“becomes”, in an algorithm", r"\\leftarrow", "`=`"),
)


def used_by(page: str) -> list[Symbol]:
    """The symbols in the mathematics of a theory page, such as `bellman`."""
    pieces = re.findall(r"\$+([^$]+)\$+", read_text(DOCS / "theory" / f"{page}.md"))
    tex = re.sub(r"\{\{.*?\}\}|\\text\{.*?\}", " ", " ".join(pieces))
    return [symbol for symbol in ALL if re.search(symbol.pattern, tex)]


def box(page: str) -> str:
    """A fold that defines each symbol of a theory page."""
    items = "".join(f"    - {symbol.written}: {symbol.meaning}.\n" for symbol in used_by(page))
    return f'??? note "The symbols on this page"\n\n{items}'
