"""The error that a command or a notebook reports in a sentence, with no traceback."""


class UserError(Exception):
    """Something that the user can put right. The message says what, and how."""

    def _render_traceback_(self) -> list[str]:  # IPython shows this in place of the frames
        return [str(self)]
