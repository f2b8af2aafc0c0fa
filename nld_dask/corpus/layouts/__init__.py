"""What the paths of a corpus's files say about them."""

from nld_dask.corpus.layouts import fce, icle, icnale, paths, pelic, toefl11
from nld_dask.corpus.layouts.layout import Contents, Layout

AUTO = "auto"
LAYOUTS = {
    "pelic": pelic.LAYOUT,
    "toefl11": toefl11.LAYOUT,
    "icnale": icnale.LAYOUT,
    "fce": fce.LAYOUT,
    "icle": icle.LAYOUT,
    "names": paths.NAMES,
    "folders": paths.FOLDERS,
    "metadata": paths.METADATA,
    "unlabelled": paths.UNLABELLED,
}
"""The first that recognises a corpus is taken, so the most particular come first."""


def layout_of(contents: Contents, name: str) -> Layout:
    if name != AUTO:
        return LAYOUTS[name]
    return next(layout for layout in LAYOUTS.values() if layout.recognises(contents))
