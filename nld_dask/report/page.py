"""Filling a template. Every value is escaped, and a page may load nothing from anywhere."""

import base64
import hashlib
import re
from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from nld_dask import __version__
from nld_dask.report.fragment import Fragment
from nld_dask.report.tags import MEANINGS


def render(template: str, **values: Any) -> bytes:
    return _environment().get_template(template).render(**values).encode(errors="replace")


def glossary(fragments: Iterable[Fragment | None], more: Iterable[str] = ()) -> dict[str, str]:
    """The meanings of the labels that a page uses."""
    used = {node.text for it in fragments if it for node in it.nodes if node.kind != "word"}
    used.update(more)
    return {tag: meaning for tag, meaning in sorted(MEANINGS.items()) if tag in used}


def percent(share: float | None, decimals: int = 1) -> str:
    return "" if share is None else f"{100 * share:.{decimals}f}"


def probability(value: float) -> str:
    """Rounding must not claim certainty."""
    if not 0.001 <= value <= 0.999:
        return "under 0.1%" if value < 0.5 else "over 99.9%"
    return f"{value:.0%}" if 0.01 < value < 0.99 else f"{value:.1%}"


def figures(value: float | None, digits: int = 2) -> str:
    """At least so many significant digits, and never an exponent."""
    if value is None:
        return ""
    magnitude = int(f"{value:.{digits - 1}e}".partition("e")[2])  # 9.96 rounds to 10, not 10.0.
    decimals = min(max(digits - 1 - magnitude, 0), 4)
    decimals *= abs(value) >= 5e-5
    return f"{value:,.{decimals}f}"


def signed(value: float, decimals: int = 2) -> str:
    return f"{value:+.{decimals}f}".replace("-", "−")


def p_value(value: float, name: str = "p") -> str:
    return f"{name}\xa0<\xa00.001" if value < 0.001 else f"{name}\xa0=\xa0{figures(value)}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def clip(text: Any, size: int = 80) -> str:
    """No name, however long, may swell a page."""
    text = "" if text is None else str(text)
    return text if len(text) <= size else f"{text[: size // 2]}…{text[1 - size // 2 :]}"


def settings_apart(note: str) -> list[str]:
    """Every second part is the name of a setting, which a message puts in backquotes."""
    return re.split(r"(?<![\w`])`([a-z_.]+)`", note)


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
    )
    for function in (percent, probability, figures, signed, p_value, counted, clip, settings_apart):
        environment.filters[function.__name__] = function
    environment.filters |= {"base64": _base64, "thousands": "{:,.0f}".format}
    style, script = (
        (files(__package__) / "templates" / name).read_text("utf-8")
        for name in ("page.css", "page.js")
    )
    digest = _base64(hashlib.sha256(script.encode()).digest())
    environment.globals |= {
        "meanings": MEANINGS,
        "css": style,
        "script": script,
        "digest": digest,
        "version": __version__,
    }
    return environment
