"""The page of `nld predict --explain`."""
