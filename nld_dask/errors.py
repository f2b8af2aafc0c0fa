"""The error that users see."""


class NldError(ValueError):
    """A fault in the input or the settings. Its message is one line that names the cause."""
