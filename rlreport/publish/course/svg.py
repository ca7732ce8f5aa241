"""The few SVG shapes that the diagrams are made of. `theory.css` colours them by class."""

import cmath
from html import escape

Point = complex
"""A position, x + y * 1j, with y running down the page."""


def picture(description: str, width: float, height: float, *parts: str) -> str:
    """An inline SVG on one line, which shrinks to fit and is described to screen readers."""
    return (
        f'<svg role="img" viewBox="0 0 {width:g} {height:g}" style="--width:{width:g}">'
        f"<title>{escape(description)}</title>{''.join(parts)}</svg>"
    )


def figure(caption: str, *pictures: str) -> str:
    """Pictures in a row that wraps, above one caption."""
    return (
        f'<figure class="diagram"><div>{"".join(pictures)}</div>'
        f"<figcaption>{escape(caption)}</figcaption></figure>"
    )


def text(at: Point, words: str, style: str = "") -> str:
    """Words centred on a point."""
    return f'<text x="{at.real:.4g}" y="{at.imag:.4g}" class="{style}">{escape(words)}</text>'


def symbol(at: Point, letter: str, subscript: str = "", style: str = "") -> str:
    """A mathematical letter centred on a point."""
    lowered = f'<tspan dy="4">{subscript}</tspan>' if subscript else ""
    return text(at, letter, f"symbol {style}").replace("</text>", f"{lowered}</text>")


def circle(at: Point, radius: float, style: str = "") -> str:
    """A circle around a point."""
    return f'<circle cx="{at.real:.4g}" cy="{at.imag:.4g}" r="{radius:g}" class="{style}"/>'


def box(at: Point, width: float, height: float, style: str = "") -> str:
    """A rectangle centred on a point."""
    return (
        f'<rect x="{at.real - width / 2:.4g}" y="{at.imag - height / 2:.4g}" '
        f'width="{width:g}" height="{height:g}" class="{style}"/>'
    )


def line(*points: Point, style: str = "") -> str:
    """Straight lines through the points."""
    return f'<path d="M{_coordinates(*points)}" class="{style}"/>'


def curve(start: Point, bend: Point, end: Point, style: str = "") -> str:
    """A curve from `start` to `end`, pulled towards `bend`."""
    return f'<path d="M{_coordinates(start)}Q{_coordinates(bend, end)}" class="{style}"/>'


def towards(start: Point, end: Point, distance: float) -> Point:
    """The point at a distance from `start` on the way to `end`."""
    return start + distance * (end - start) / abs(end - start)


def arrow(*points: Point, bend: Point | None = None, style: str = "") -> str:
    """A line or a curve with a head at its last point."""
    tip = points[-1]
    neck = towards(tip, points[-2] if bend is None else bend, 8)
    barbs = [tip + (neck - tip) * cmath.rect(1.1, angle) for angle in (-0.4, 0.4)]
    if bend is None:
        shaft = line(*points[:-1], neck, style=style)
    else:
        shaft = curve(points[0], bend, neck, style)
    return shaft + line(tip, *barbs, tip, style=f"solid {style}")


def _coordinates(*points: Point) -> str:
    return " ".join(f"{point.real:.4g},{point.imag:.4g}" for point in points)
