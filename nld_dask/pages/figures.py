"""The look that all figures share, and their files. The same input gives the same bytes.

A figure that is too wide for a phone is drawn a second time, with less `room`, for the page alone.
"""

import io
import logging
import math
import re
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.style import context
from matplotlib.text import Text
from matplotlib.transforms import Bbox

from nld_dask.base.arrays import Ints
from nld_dask.base.names import clip, shortened
from nld_dask.pages.page import render
from nld_dask.syntax.notation.drawing import GREY, INK, SANS, drawable

FULL_WIDTH, ROW = 6.5, 0.19
"""A page's text width, and the height of a row with a name, in inches."""
NARROW_WIDTH = 3.3
"""The room on a phone, in inches."""
SMALL = 7.5
"""The smallest type in a figure, in points. A printed page shows figures at their full size."""
RULE, FAINT = "#dfe2e6", "#aab1bb"
PALETTE = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#222222", "#56b4e9", "#d55e00", "#8f8f8f")
"""After Okabe and Ito, whose colours stay apart for colour-blind readers."""
MARKERS = "os^DvPX*"
REFERENCE_LINE: dict[str, Any] = {"color": GREY, "lw": 0.7, "ls": (0, (3, 2))}

_LONGEST_NAME = 26
_PIXELS_PER_INCH, _LEGIBLE_PIXELS, _PHONE_PIXELS = 122, 9, 354
_STYLE: dict[Any, Any] = {
    "font.size": 8,
    "text.parse_math": False,
    "text.color": INK,
    "axes.titlesize": 8,
    "axes.edgecolor": GREY,
    "axes.linewidth": 0.6,
    "axes.labelcolor": INK,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.titley": 1.0,
    "grid.color": RULE,
    "grid.linewidth": 0.5,
    "legend.frameon": False,
    "lines.linewidth": 1.2,
    "lines.markersize": 4,
    **{f"{axis}tick.color": GREY for axis in "xy"},
    **{f"{axis}tick.labelcolor": INK for axis in "xy"},
    **{f"{axis}tick.labelsize": SMALL for axis in "xy"},
    **{f"{axis}tick.major.size": 2.5 for axis in "xy"},
    **{f"{axis}tick.major.width": 0.6 for axis in "xy"},
    # Text stays text, which publishers ask for and an editor can change.
    "svg.fonttype": "none",
    "svg.hashsalt": "nld",
    "pdf.fonttype": 42,
}
_FONT_FAMILY = re.compile(rb"'DejaVu Sans'(, '[^']+')*(, sans-serif)?(?=[^<>]*>)")


class Picture(NamedTuple):
    svg: bytes
    pdf: bytes
    width: float
    """In inches."""
    smallest_text: float = 8
    """In points."""
    narrow: "Picture | None" = None
    """The figure as laid out for a phone. It has no PDF."""

    @property
    def pixels(self) -> int:
        """Its width on a screen that has the room."""
        return round(self.width * _PIXELS_PER_INCH)

    @property
    def least_pixels(self) -> int:
        """The width below which its text would be too small to read."""
        return min(self.pixels, round(self.width * 72 * _LEGIBLE_PIXELS / self.smallest_text))


Plot = Callable[[Figure], None]


class Section(NamedTuple):
    """Part of a page: what its template needs, and what draws each of its figures."""

    values: Mapping[str, Any]
    plots: Mapping[str, Plot]


def page_files(template: str, *sections: Section) -> dict[str, bytes]:
    """A page and its figures, by their paths in the folder."""
    pictures = {name: picture(plot) for section in sections for name, plot in section.plots.items()}
    values = {name: value for section in sections for name, value in section.values.items()}
    files = {"report.html": render(template, pictures=pictures, **values)}
    for name, drawn in pictures.items():
        files |= {f"figures/{name}.svg": drawn.svg, f"figures/{name}.pdf": drawn.pdf}
    return files


def picture(plot: Plot) -> Picture:
    """A figure, cropped to what the plot drew."""
    # fontTools logs each font that it embeds. A glyph missing from the PDF still shows in the SVG.
    logging.getLogger("fontTools").setLevel(logging.ERROR)
    with context("default"), matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure, box = _drawn(plot, FULL_WIDTH)
        wide, pdf = _as_svg(figure, box), io.BytesIO()
        figure.savefig(pdf, format="pdf", bbox_inches=box, metadata={"CreationDate": None})
        if wide.least_pixels > _PHONE_PIXELS:
            narrow = _as_svg(*_drawn(plot, NARROW_WIDTH))
            if narrow.least_pixels < wide.least_pixels:
                wide = wide._replace(narrow=narrow)
    return wide._replace(pdf=pdf.getvalue())


def _drawn(plot: Plot, width: float) -> tuple[Figure, Bbox]:
    figure = Figure((width, 1), dpi=144)
    canvas = FigureCanvasAgg(figure)
    plot(figure)
    return figure, figure.get_tightbbox(canvas.get_renderer()).padded(0.04)  # type: ignore[no-untyped-call]


def _as_svg(figure: Figure, box: Bbox) -> Picture:
    svg = io.BytesIO()
    figure.savefig(svg, format="svg", bbox_inches=box, metadata={"Date": None})
    sizes = [
        text.get_fontproperties().get_size() for text in figure.findobj(Text) if text.get_text()
    ]
    text = _FONT_FAMILY.sub(SANS.encode(), svg.getvalue())
    return Picture(text, b"", box.width, min(sizes, default=8))


def room(figure: Figure) -> float:
    """The inches that a plot may take across, with its names and legend."""
    return figure.get_figwidth()


def is_narrow(figure: Figure) -> bool:
    return room(figure) < FULL_WIDTH


def panel(figure: Figure, left: float, width: float, height: float, top: float = 0) -> Axes:
    """Axes placed in inches. Cropping makes room for their labels, so no layout engine runs."""
    return figure.add_axes((left / room(figure), -top - height, width / room(figure), height))


def named_panels(
    figure: Figure, names: Sequence[str], count: int, widths: tuple[float, float], height: float
) -> list[Axes]:
    """Panels with a row for each name, side by side as far as their least and most widths allow."""
    free, gap, (least, most) = room(figure) - names_width(names), 0.2, widths
    lines = math.ceil(count / max((free + gap) // (least + gap), 1))
    columns = math.ceil(count / lines)
    step = min((free + gap - 0.1) / columns, most + gap)
    panels = []
    for at in range(count):
        line, column = divmod(at, columns)
        panels.append(panel(figure, column * step, step - gap, height, line * (height + 0.75)))
        name_rows(panels[-1], names, shown=column == 0)
    return panels


def legend_below(figure: Figure, keys: Sequence[Artist], names: Sequence[str], **look: Any) -> None:
    """A legend under all that is drawn so far, in as many columns as fit."""
    box = figure.get_tightbbox()
    columns = max(int(room(figure) / (0.25 + names_width(names))), 1)
    place = (box.x0 + box.x1) / 2 / room(figure), box.y0
    look = {"handletextpad": 0.2, "columnspacing": 1, "handlelength": 1.6} | look
    figure.legend(keys, names, loc="upper center", bbox_to_anchor=place, ncols=columns, **look)


def name_rows(axes: Axes, names: Sequence[str], *, shown: bool = True) -> None:
    """A row for each name, from the top down."""
    axes.set(ylim=(len(names) - 0.5, -0.5), yticks=[])
    axes.spines["left"].set_visible(False)
    axes.hlines(
        range(len(names)), 0, 1, RULE, lw=0.5, transform=axes.get_yaxis_transform(), zorder=0
    )
    place = axes.get_yaxis_transform()
    cut = short_names(names)
    for row, name in enumerate(names if shown else ()):
        axes.annotate(cut[name], (0, row), (-5, 0), place, "offset points", ha="right", va="center")


def evenly_spaced(first: int, stop: int, most: int) -> Ints:
    """At most `most` indices of a range, for a figure that cannot show them all."""
    return np.unique(np.linspace(first, stop - 1, most).astype(int))


def names_width(names: Sequence[str]) -> float:
    """About how many inches the longest name takes."""
    return 0.15 + 0.062 * max(len(short(name)) for name in names)


def short_names(names: Iterable[str]) -> dict[str, str]:
    """Names as a figure shows them side by side, where no two may look alike."""
    return {name: drawable(short) for name, short in shortened(names, _LONGEST_NAME).items()}


def short(name: str) -> str:
    """A name as a figure shows it."""
    return drawable(clip(name, _LONGEST_NAME))
