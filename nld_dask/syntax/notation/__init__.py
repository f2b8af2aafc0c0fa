"""Fragments as people type, read and see them."""
