"""Read an author's TeX so that the site, LaTeX and Word all typeset it alike.

The site shows MathML, which Word's equations are made from too. LaTeX gets the TeX itself.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from math_core import LatexError, LatexToMathML

from rlreport.errors import InputError

SHORTHANDS = {
    "argmax": r"\operatorname*{arg\,max}",
    "argmin": r"\operatorname*{arg\,min}",
    "E": r"\mathbb{E}",
    "N": r"\mathbb{N}",
    "R": r"\mathbb{R}",
    "Z": r"\mathbb{Z}",
    "gt": ">",
    "lt": "<",
    "mathscr": r"\mathcal{#1}",
    "nicefrac": "{#1}/{#2}",
}
"""Common commands that LaTeX lacks. Every output defines them."""

_LACKING_ON_THE_SITE = {
    "hbox": r"\text{#1}",
    "mbox": r"\text{#1}",
    "substack": r"\begin{subarray}{c}#1\end{subarray}",
    "textnormal": r"\text{#1}",
    "rlbreak": r"\mathchoice{}{}{}{#1}",  # Only a narrow column of LaTeX breaks here.
}

_GROUP = r"\{(?:[^{}]|\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\})*\}"
"""A pattern for a pair of braces and what they hold."""

_NAME = r"\s*(?:\{\s*(\\[a-zA-Z]+)\s*\}|(\\[a-zA-Z]+))\s*"
_DEFINITION = re.compile(rf"\\def(\\[a-zA-Z]+)(?:#\d)*\s*{_GROUP}")
_DISPLAY = re.compile(
    r"(.*?)\\begin\{(equation|displaymath|multline|gather|align|alignat|flalign|eqnarray)(\*?)\}"
    r"(?:\{\d+\})?(.*)\\end\{\2\3\}(.*)",
    re.DOTALL,
)


class EquationError(InputError):
    """Some TeX cannot be typeset. `clues` holds pieces of it, by which to find its line."""

    def __init__(self, tex: str, cause: str) -> None:
        super().__init__(f"cannot typeset ${' '.join(tex.split())}$: {cause}")
        self.clues = [*re.findall(r'"(.+?)"', cause), tex.strip().partition("\n")[0]]


class Display(NamedTuple):
    """A displayed equation.

    Attributes:
        environment: `equation`, or else `align` or `gather`, whose rows have a number each.
        rows: The TeX of each row.
        is_starred: Whether it asks for no numbers.
    """

    environment: str
    rows: list[str]
    is_starred: bool


def standard(tex: str) -> str:
    r"""The same mathematics with one way to write each thing. Every definition becomes a `\def`.

    >>> print(standard(r"\newcommand{\V}[1]{v(#1)} \mathbbm{1}"))
    \def\V#1{v(#1)} \mathbb{1}
    """

    def as_def(found: re.Match[str]) -> str:
        arguments = "".join(f"#{n + 1}" for n in range(int(found[3] or 0)))
        return rf"\def{found[1] or found[2]}{arguments}"

    tex = re.sub(rf"\\(?:new|renew|provide)command\*?{_NAME}(?:\[(\d)\]\s*)?(?=\{{)", as_def, tex)
    operator = rf"\\DeclareMathOperator(\*?){_NAME}({_GROUP})"
    tex = re.sub(operator, r"\\def\2\3{\\operatorname\1\4}", tex)
    tex = re.sub(r"\\gdef\b", r"\\def", tex)
    tex = re.sub(r"\\(begin|end)\{split\}", r"\\\1{aligned}", tex)
    return re.sub(r"\\math(?:bbm|ds)(?![a-zA-Z])", r"\\mathbb", tex)


def definitions(tex: str) -> dict[str, str]:
    """The definitions in standard TeX, by the name of the command."""
    return {found[1]: found[0] for found in _DEFINITION.finditer(tex)}


def without_definitions(tex: str) -> str:
    """What is left of standard TeX to print."""
    return _DEFINITION.sub("", tex).strip()


def display(tex: str) -> Display:
    """Standard TeX that is displayed, as rows."""
    name, star, body = "equation", "", tex
    if found := _DISPLAY.fullmatch(tex):
        name, star, body = found[2], found[3], found[1] + found[4] + found[5]
    if name == "eqnarray":
        body = re.sub(r"&([^&\n]*?)&", r"&\1", body)
    rows = [row.strip() for row in _rows(body) if row.strip()]
    is_starred = bool(star) or name == "displaymath"
    if name not in ("equation", "displaymath", "multline"):
        return Display("gather" if name == "gather" else "align", rows, is_starred)
    if len(rows) > 1:
        inner = "aligned" if "&" in body else "gathered"
        body = rf"\begin{{{inner}}}{body}\end{{{inner}}}"
    return Display("equation", [body.strip()], is_starred)


def _rows(body: str) -> Iterator[str]:
    """The parts between the line breaks that are outside all braces and environments."""
    depth = start = 0
    for token in re.finditer(r"\\\\(?:\[[^\]]*\])?|\\begin\b|\\end\b|\\.|[{}]", body):
        depth += (token[0] in ("{", r"\begin")) - (token[0] in ("}", r"\end"))
        if token[0].startswith(r"\\") and not depth:
            yield body[start : token.start()]
            start = token.end()
    yield body[start:]


class Typesetter:
    """Turns standard TeX into MathML. A command that one equation defines holds for the next."""

    def __init__(self) -> None:
        macros = SHORTHANDS | _LACKING_ON_THE_SITE
        del macros["mathscr"]  # The site has this alphabet.
        self._converter = LatexToMathML(
            macros=macros, fancy_error=False, global_group=True, allow_unreliable_rendering=True
        )

    def mathml(self, tex: str, is_displayed: bool) -> str:
        """One equation as MathML. Raises `EquationError`."""
        simple = re.sub(rf"(\\(?:text|mbox))({_GROUP})", _maths_outside_text, tex)
        simple = re.sub(rf"\\operatorname\*?{_GROUP}", _letters_alone, simple)
        limits = rf"\\mathop\s*({_GROUP})\s*(?:\\limits\s*)?_\s*({_GROUP}|\\[a-zA-Z]+|\w)"
        simple = re.sub(limits, r"\\underset{\2}{\\mathop\1}", simple)
        try:
            return self._converter.convert_with_global_state(simple, displaystyle=is_displayed)
        except LatexError as error:
            raise EquationError(tex, re.sub(r"^\d+: ", "", str(error))) from None


def _maths_outside_text(text: re.Match[str]) -> str:
    r"""`\text{if $x$}` as `\text{if }{x}\text{}`."""
    return text[1] + re.sub(r"(?<!\\)\$(.+?)\$", r"}{\1}\\text{", text[2])


def _letters_alone(operator: re.Match[str]) -> str:
    r"""`\operatorname{\arg\max}` as `\operatorname{arg\,max}`."""
    name = re.sub(r"\\(?:mathrm|text)\{([^{}]*)\}", r"\1", operator[0])
    return re.sub(r"\\(max|min)\b", r"\1", re.sub(r"\\arg\b(?:\\[,!])?", r"arg\\,", name))
