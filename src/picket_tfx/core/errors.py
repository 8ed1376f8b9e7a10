"""The one error that users can fix themselves."""


class InputError(ValueError):
    """Bad data or a bad setting. The message is one line that names the cause; the command line exits with 2."""
