"""Pages and figures, as plain functions of tables.

Nothing is imported here, because matplotlib is slow to load.
"""

MOST_LABELS = 60
"""A page details this many labels, the largest. The tables beside it have them all."""
MOST_LISTED = 1000
"""A page's lists and overviews have this many rows at most."""
