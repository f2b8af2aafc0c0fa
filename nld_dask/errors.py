"""The error that users see."""


class NldError(ValueError):
    """A fault in the input or the settings. Its message is one line that names the cause."""

    exit_code = 1


class Unavailable(NldError):
    """Nothing is wrong with the job, and it may succeed if it is tried again later."""

    exit_code = 75
