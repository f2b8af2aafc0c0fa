"""What all pages share: templates, and formats for numbers.

Every value is escaped, and a page may load nothing from anywhere.
"""

import base64
import hashlib
import re
from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from nld_dask import __version__
from nld_dask.base.names import clip, shortened
from nld_dask.base.wording import counted
from nld_dask.syntax.trees.transforms import masks_by_tag


def render(template: str, **values: Any) -> bytes:
    return _environment().get_template(template).render(**values).encode(errors="replace")


def content_word(kept: Iterable[str]) -> str:
    """What masking hides, given what it keeps. A tagger's mistakes let a few words through."""
    return "word tagged as a content word" if masks_by_tag(set(kept)) else "content word"


def percent(share: float | None, decimals: int = 1) -> str:
    return "" if share is None else f"{100 * share:.{decimals}f}"


def probability(value: float) -> str:
    """A probability as a percentage that is never rounded to 0% or 100%."""
    if not 0.001 <= value <= 0.999:
        return "under 0.1%" if value < 0.5 else "over 99.9%"
    return f"{value:.0%}" if 0.01 < value < 0.99 else f"{value:.1%}"


def figures(value: float | None, digits: int = 2) -> str:
    """A number with at least `digits` significant digits, and never an exponent."""
    if value is None:
        return ""
    if value == float("inf"):  # An interval has no upper end where labels hardly overlap.
        return "∞"
    magnitude = int(f"{value:.{digits - 1}e}".partition("e")[2])  # 9.96 rounds to 10, not 10.0.
    decimals = min(max(digits - 1 - magnitude, 0), 4)
    decimals *= abs(value) >= 5e-5
    return f"{value:,.{decimals}f}"


def signed(value: float, decimals: int = 2) -> str:
    return f"{value:+.{decimals}f}".replace("-", "−")


def p_value(value: float, name: str = "p") -> str:
    return f"{name}\xa0<\xa00.001" if value < 0.001 else f"{name}\xa0=\xa0{figures(value)}"


def settings_apart(note: str) -> list[str]:
    """A note split at the settings that it names in backquotes, which are every second part."""
    return re.split(r"(?<![\w`])`([a-z_.]+)`", note)


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(sorted(Path(__file__).parents[1].glob("**/templates"))),
        autoescape=True,
        undefined=StrictUndefined,
    )
    for function in (percent, probability, figures, signed, p_value, counted, clip, settings_apart):
        environment.filters[function.__name__] = function
    environment.filters |= {
        "base64": _base64,
        "content_word": content_word,
        "shortened": shortened,
        "thousands": "{:,.0f}".format,
    }
    style, script = (
        (files(__package__) / "templates" / name).read_text("utf-8")
        for name in ("page.css", "page.js")
    )
    digest = _base64(hashlib.sha256(script.encode()).digest())
    environment.globals |= {
        "css": style,
        "script": script,
        "digest": digest,
        "version": __version__,
    }
    return environment
