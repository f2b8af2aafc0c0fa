"""What a page may show."""

from pydantic import Field

from nld_dask.settings import Settings

MOST_LABELS = 60
"""A page details this many labels, the largest. The tables beside it have them all."""


class Report(Settings):
    """A job's `[report]` table."""

    quotes: bool = Field(True, description="Whether pages may show the corpus's own words.")
