"""Which of some labels does a text have? `nld run`, `nld train` and `nld predict`."""
