"""Numbers as text. Every page, figure, table and message formats its numbers here."""

import math

_SMALL, _LARGE = 1e-4, 1e15
"""Numbers between these are written out in full."""


def number(value: float, digits: int = 3) -> str:
    """A number to `digits` significant digits, but never fewer than its whole part has.

    >>> number(-13.0), number(0.82353), number(440256), number(1e-9), number(float("nan"))
    ('−13', '0.824', '440,256', '10⁻⁹', '–')
    """
    whole = 10 ** (digits - 1) <= abs(value) < _LARGE
    return fixed(value, 0) if whole else significant(0 if abs(value) < 1e-13 else value, digits)


def fixed(value: float, places: int) -> str:
    """A number to a decimal place, with a true minus, and no sign on 0.

    >>> fixed(-1234.5, 2), fixed(-0.001, 2)
    ('−1,234.50', '0.00')
    """
    return _typeset(f"{value:z,.{places}f}")


def significant(value: float, digits: int) -> str:
    """A number rounded to `digits` significant digits. Tiny and huge ones get a power of ten.

    >>> significant(-0.25, 12), significant(131_052, 3), significant(3.21e-9, 2).split()
    ('−0.25', '131,000', ['3.2', '×', '10⁻⁹'])
    """
    near = round_to(value, digits)
    if near == 0 or _SMALL <= abs(near) < _LARGE or not math.isfinite(near):
        return _typeset(f"{near:z,.15g}")
    mantissa, exponent = f"{near:.{digits - 1}e}".split("e")
    factor, power = _typeset(f"{float(mantissa):.15g}"), power_of_ten(int(exponent))
    if factor in ("1", "−1"):
        return factor.removesuffix("1") + power
    return f"{factor}\N{NO-BREAK SPACE}×\N{NO-BREAK SPACE}{power}"


def round_to(value: float, digits: int) -> float:
    """The number that `significant` prints."""
    return float(f"{value:.{digits - 1}e}")


def power_of_ten(exponent: int) -> str:
    """A power of ten as plain text.

    >>> power_of_ten(-12)
    '10⁻¹²'
    """
    return "10" + str(exponent).translate(str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹"))


def _typeset(text: str) -> str:
    return text.replace("-", "−").replace("inf", "∞").replace("nan", "–")


def share(value: float) -> str:
    """A percentage that is 0% or 100% only when it is so.

    >>> share(0.5), share(0.001), share(0.999), share(1)
    ('50%', '<1%', '>99%', '100%')
    """
    if math.isnan(value):
        return "–"
    if value < -1e-9:
        return f"−{share(-value)}"
    if 1e-9 < value < 0.005:
        return "<1%"
    return ">99%" if 0.995 <= value < 1 - 1e-9 else f"{abs(value):.0%}"
