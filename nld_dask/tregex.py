"""The public name for Tregex patterns."""

from nld_dask.syntax.tregex import Pattern

__all__ = ["Pattern"]
