"""Plain Unicode text as ASCII that pdflatex and BibTeX print as it was typed, with no package."""

# ruff: noqa: RUF001

import re
import unicodedata
from functools import cache

from pylatexenc.latexencode import get_builtin_uni2latex_dict

_NEEDS_NO_PACKAGE = re.compile(
    r"[#$%&<>\\^_~\xa0-ňŌ-ſΑ-ωϑϕϵ‐-‖‘-‰⁰-ₜ€™ℓ←-↙⇐-⇕∀∂∃∆∇∈∉∏∑−∓∗∘√∝∞∧∨∩∪∫∼≈≠≡≤≥≪≫⊂⊃⊆⊇⋅⌈-⌋⟨⟩]"
)
"""The characters whose commands in pylatexenc are part of LaTeX itself."""

_NEEDS_T1 = "«»ÐÞðþĐđŊŋ‚„"
"""Those among them that LaTeX's default font encoding lacks."""

_OVERRIDES = {
    # BibTeX counts a brace even after a backslash, so braces go by name.
    "{": r"{\textbraceleft}",
    "}": r"{\textbraceright}",
    "|": r"{\textbar}",
    "`": r"{\textasciigrave}",
    '"': r"\texttt{\char34}",
    "′": r"\ensuremath{'}",
    "∅": r"\ensuremath{\emptyset}",
    "★": r"\ensuremath{\star}",
    "✓": r"\ensuremath{\surd}",
    "\N{NON-BREAKING HYPHEN}": r"\mbox{-}",
}

_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0323\u0326\u0327\u0328",
        [*(f"\\{name}" for name in "`'^~=u.\"rHvdcc"), r"\UseTextAccent{T1}{\k}"],
        strict=True,
    )
)
"""The command for each combining mark. pylatexenc lacks many letters in names, such as ș and ệ."""

LONGEST_WORD = 24
"""A word with more characters than this may break anywhere."""


def escape(text: str, longest: int = LONGEST_WORD) -> str:
    r"""One paragraph of LaTeX. A character that pdflatex has no font for becomes its code point.

    >>> from rlreport.publish.paper.tex import escape
    >>> print(escape("50% of a_b, γ ≥ 1"))
    50\% of a\_b, \ensuremath{\gamma} \ensuremath{\geq} 1
    """
    words = re.findall(r"[\S\N{NO-BREAK SPACE}]+", unicodedata.normalize("NFC", text))
    joined = " ".join(
        (r"{\allowbreak}" if len(word) > longest else "").join(map(character, word))
        for word in words
    )
    return re.sub(r"([-',])(?=\1)", r"\1{}", joined)  # TeX would join these pairs into one sign.


@cache
def character(letter: str) -> str:
    """One character as LaTeX."""
    if letter in _OVERRIDES:
        return _OVERRIDES[letter]
    if unicodedata.category(letter) in ("Cc", "Cf"):
        return ""
    base, *marks = list(unicodedata.normalize("NFD", letter))
    if marks and base.isascii() and base.isalpha() and all(mark in _ACCENTS for mark in marks):
        for mark in sorted(marks, key=unicodedata.combining, reverse=True):  # Upper ones first.
            base = f"{{{_ACCENTS[mark]}{{{base}}}}}"
        return base
    if _NEEDS_NO_PACKAGE.match(letter) and (tex := get_builtin_uni2latex_dict().get(ord(letter))):
        if letter in _NEEDS_T1:
            return rf"{{\UseTextSymbol{{T1}}{{{tex}}}}}"
        return f"{{{tex}}}" if tex[-1].isalpha() and "\\" in tex else str(tex)
    if letter.isascii():
        return letter
    if (plain := unicodedata.normalize("NFKC", letter)) != letter:
        return "".join(map(character, plain))
    return rf"{{\allowbreak}}(U+{ord(letter):04X})"
