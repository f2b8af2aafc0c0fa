"""Grammars of tree fragments: inducing them from a forest, and matching them against one."""
