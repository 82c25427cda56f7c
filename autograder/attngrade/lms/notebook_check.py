"""Whether a student's files hold this lab's notebook, so that `collect` can say so at once."""

from functools import cached_property

from nbgrader.api import Assignment

from attngrade.grading.assignments import load_assignment
from attngrade.grading.classroom import Classroom
from attngrade.grading.model import Master, NotGraded
from attngrade.grading.notebook_files import choose_notebooks, is_notebook
from attnlab.errors import UserError


class NotebookCheck:
    def __init__(self, classroom: Classroom, lab: Assignment, labs: list[Assignment]) -> None:
        self.classroom, self.lab = classroom, lab
        others = {name for other in labs if other is not lab for name in _cell_names(other)}
        self.own_cells = [f'"grade_id": "{name}"'.encode() for name in _cell_names(lab) - others]

    def trouble(self, files: dict[str, bytes]) -> str:
        """What the grader will say, if it cannot grade them."""
        for name, content in files.items():
            # Parsing takes a hundred times as long, so only doubtful files are parsed.
            is_whole = is_notebook(name) and content[-100:].rstrip().endswith(b"}")
            if is_whole and any(cell in content for cell in self.own_cells):
                return ""
        try:
            if self._masters:
                choose_notebooks(self._masters, files)
        except NotGraded as cause:
            return str(cause)
        return ""

    @cached_property
    def _masters(self) -> list[Master]:
        try:
            return load_assignment(self.classroom, self.lab, True).masters
        except UserError:  # `grade` says what is wrong with the lab; its work can be collected
            return []


def _cell_names(lab: Assignment) -> set[str]:
    return {cell.name for notebook in lab.notebooks for cell in notebook.source_cells}
