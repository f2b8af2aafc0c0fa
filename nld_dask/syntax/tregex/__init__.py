"""The pattern language of Tregex (Levy and Andrew 2006), matched on a forest's arrays.

`syntax` reads a pattern, `program` compiles it, and `machine` runs the program at each node.
"""

from nld_dask.syntax.tregex.pattern import MatchedNodes, Pattern

__all__ = ["MatchedNodes", "Pattern"]
