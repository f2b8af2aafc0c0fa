"""What a paper takes from `nld contrast`: a short table for LaTeX and Word, and the methods."""

import html
import io
import zipfile
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from nld_dask.analyses.contrast.rates import Row
from nld_dask.base.names import clip
from nld_dask.base.wording import printable
from nld_dask.pages.page import figures, render
from nld_dask.syntax.notation.fragment import as_latex

_HEADER = ("Feature", "Group", "Rate", "Other side", "Ratio", "95% CI", "q", "Scope")
_WORDS = ("Feature", "Group", "Scope")
_CAPTION = (
    "The surest findings. Rates are per 1,000 words, or means for an index, and unlike the ratios "
    "are not adjusted for covariates."
)
_WORD_PARTS = ("[Content_Types].xml", "_rels/.rels", "word/document.xml")


class Paper(NamedTuple):
    table: list[list[str]]
    """Its header, and then its rows."""
    is_number: list[bool]
    """Of each column."""
    caption: str
    methods: list[str]
    """A paragraph, and then the works that it cites."""

    def files(self) -> dict[str, bytes]:
        with zipfile.ZipFile(word := io.BytesIO(), "w") as archive:
            for part in _WORD_PARTS:
                content = render("table-docx.xml", part=part, paper=self).strip()
                archive.writestr(zipfile.ZipInfo(part), content)
        return {
            "table.tex": self._latex().encode(),
            "table.docx": word.getvalue(),
            "methods.txt": "\n\n".join(self.methods).encode() + b"\n",
        }

    def _latex(self) -> str:
        columns = "".join("r" if is_number else "l" for is_number in self.is_number)
        # Braces keep a cell that opens with [ or * from being read with the row's end above it.
        cells = ([f"{{{as_latex(cell)}}}" for cell in row] for row in self.table)
        header, *rows = (" & ".join(row) + r" \\" for row in cells)
        lines = [
            *(r"% It needs \usepackage{booktabs}.", r"\begin{table}", r"\centering\small"),
            *(rf"\caption{{{self.caption}}}", rf"\begin{{tabular}}{{{columns}}}", r"\toprule"),
            *(header, r"\midrule", *rows, r"\bottomrule", r"\end{tabular}", r"\end{table}", ""),
        ]
        return "\n".join(lines)


def paper_of(rows: Sequence[Row], values: Mapping[str, Any]) -> Paper:
    """From the leading rows, and the values of the page. Empty columns are left out."""
    is_trend, table = values["is_trend"], [list(_HEADER)]
    for row in rows:
        ratio, low, high = row["ratios"]
        q_value = "<0.001" if row["q_value"] < 0.001 else figures(row["q_value"])
        names = row["name"], "" if is_trend else row["label"]
        rates = figures(row["rate"], 3), figures(row["reference_rate"], 3)
        cells = *names, *rates, ratio, f"{low}–{high}", q_value, row.get("scope")
        table.append([printable(clip(cell, 60)) for cell in cells])
    used = [at for at in range(len(_HEADER)) if not rows or any(row[at] for row in table[1:])]
    paragraphs = html.unescape(render("methods.html", **values).decode()).split("\n\n")
    return Paper(
        [[row[at] for at in used] for row in table],
        [_HEADER[at] not in _WORDS for at in used],
        _CAPTION + " A ratio is the factor for one step." * is_trend,
        [" ".join(text.split()) for text in paragraphs if text.strip()],
    )
