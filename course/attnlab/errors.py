"""The error that a command reports as one sentence, with no traceback."""


class UserError(Exception):
    """Something that the user can put right. The message says what, and how."""
