"""Trees, and what is computed from them alone: patterns, grammars, measures and drawings."""
