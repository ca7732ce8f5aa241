"""Numbers as text. Every page, figure, table and message formats its numbers here."""

import math


def number(value: float, digits: int = 3) -> str:
    """Significant digits, but never fewer than the whole part has.

    >>> number(-13.0), number(0.82353), number(440256), number(3e-9), number(float("nan"))
    ('−13', '0.824', '440,256', '3e−9', '–')
    """
    if math.isnan(value):
        return "–"
    whole = 10 ** (digits - 1) <= abs(value) < 1e15
    return fixed(value, 0) if whole else significant(0 if abs(value) < 1e-13 else value, digits)


def fixed(value: float, places: int) -> str:
    """A number to a decimal place, with a true minus, and no sign on 0.

    >>> fixed(-1234.5, 2), fixed(-0.001, 2)
    ('−1,234.50', '0.00')
    """
    return _typeset(f"{value:z,.{places}f}")


def significant(value: float, digits: int) -> str:
    """A number to at most this many significant digits.

    >>> significant(-0.25, 12), significant(1e-8, 12)
    ('−0.25', '1e−8')
    """
    return _typeset(f"{value:z,.{digits}g}")


def power_of_ten(exponent: int) -> str:
    """A power of ten as plain text.

    >>> power_of_ten(-12)
    '10⁻¹²'
    """
    return "10" + str(exponent).translate(str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹"))


def _typeset(text: str) -> str:
    return text.replace("e-0", "e-").replace("-", "−").replace("inf", "∞")


def share(value: float) -> str:
    """A percentage that is 0% or 100% only when it is so.

    >>> share(0.5), share(0.001), share(0.999), share(1)
    ('50%', '<1%', '>99%', '100%')
    """
    if math.isnan(value):
        return "–"
    if 1e-9 < value < 0.005:
        return "<1%"
    return ">99%" if 0.995 <= value < 1 - 1e-9 else f"{abs(value):.0%}"
