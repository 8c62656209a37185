"""The error that a user can fix."""


class InputError(Exception):
    """A mistake in a file, setting or argument. The text is one line: the file or key, the cause and the fix."""
