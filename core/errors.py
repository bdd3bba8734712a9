"""The error that users see."""


class InputError(ValueError):
    """The input cannot be used. The message is one line that names the cause and the cure."""
