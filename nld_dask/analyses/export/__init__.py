"""A corpus's trees, fragments or counts as a file, for other programs."""
