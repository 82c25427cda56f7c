"""nbgrader's `generate_assignment`, after a rehearsal, since a failure deletes the old release."""

import copy
import logging
import re
import tempfile
from pathlib import Path

from nbgrader.api import Assignment
from nbgrader.converters import GenerateAssignment, NbGraderException
from nbgrader.coursedir import CourseDirectory
from traitlets.config import Config

from attngrade.grading.assignments import marked_id
from attngrade.grading.classroom import Classroom
from attnlab.errors import UserError
from attnlab.saved.parsing import parse_notebook

# nbgrader leaves a region in if both of its markers are misspelt.
_SECRET = re.compile(
    r"^[ \t]*[#=]{2,}[ \t]*(BEGIN|END)[ _-]*(SOLUTION|HIDDEN|MARK).*|attngrade\.hidden", re.I | re.M
)
_REGION = re.compile(rb"BEGIN (SOLUTION|HIDDEN TESTS|MARK SCHEME)")


def generate(config: Config, lab: str) -> None:
    _Generator(config, lab).run()


def rehearse(classroom: Classroom, lab: str, stored: Assignment | None) -> None:
    """Raises whatever `generate` would, or should, and changes nothing."""
    config = copy.deepcopy(classroom.config)
    config.SaveCells.enabled, config.GenerateAssignment.no_database = False, True
    config.GenerateAssignment.pre_convert_hook = config.GenerateAssignment.post_convert_hook = None
    source, ids = classroom.folder("source", lab), {}
    with tempfile.TemporaryDirectory() as scratch:
        _Generator(config, lab, Path(scratch, lab)).run()
        for path in Path(scratch, lab).glob("*.ipynb"):
            cells = parse_notebook(path.read_bytes()).cells
            ids[path.stem] = set(filter(None, map(marked_id, cells)))
            for number, cell in enumerate(cells, start=1):
                if secret := _SECRET.search(cell.source):
                    raise UserError(
                        f'Students would see "{secret[0].strip()}" in cell {number} of '
                        f"{source / path.name}. Check the spelling of its BEGIN and END markers."
                    )
        _check_other_files(Path(scratch, lab), source, set(ids))
    for name, other in ((a, b) for a in ids for b in ids if a != b and b.startswith(a)):
        if ids[name] and ids[name] == ids[other]:
            raise UserError(
                f"{source / other}.ipynb looks like a copy of {name}.ipynb, and would be graded "
                "too. Move it out of that folder."
            )
    if stored and stored.num_submissions:
        _check_same_cells(stored, ids)


def _check_other_files(release: Path, source: Path, notebooks: set[str]) -> None:
    """nbgrader copies these as they are, be they backups or exports of a solved notebook."""
    for path in sorted(set(release.rglob("*")) - set(release.glob("*.ipynb"))):
        if path.suffix.lower() in (".pdf", ".zip") and path.stem in notebooks:
            cause = f"is named like an export of {path.stem}.ipynb (if it is none, rename it)"
        elif path.is_file() and (region := _REGION.search(path.read_bytes())):
            cause = f'holds "{region[0].decode()}"'
        else:
            continue
        raise UserError(
            f"Students would get {source / path.relative_to(release)}, which {cause}. Move what "
            "they must not see out of that folder."
        )


def _check_same_cells(stored: Assignment, ids: dict[str, set[str]]) -> None:
    old = {(each.name, cell.name) for each in stored.notebooks for cell in each.source_cells}
    changed = old ^ {(notebook, name) for notebook in ids for name in ids[notebook]}
    if changed or ids.keys() != {each.name for each in stored.notebooks}:
        names = ", ".join(sorted(name for _, name in changed)) or "a notebook"
        raise UserError(
            f"{stored.name} has graded work, so nbgrader cannot add or remove {names}. Undo that "
            "in source/. Text, tests and points may still change; a question that is to be "
            "dropped can be given 0 points."
        )


class _Generator(GenerateAssignment):  # type: ignore[misc]
    """It keeps the cause of a failure, which nbgrader only logs."""

    def __init__(self, config: Config, lab: str, destination: Path | None = None) -> None:
        quiet = logging.getLogger(__name__)
        quiet.setLevel(logging.CRITICAL)
        course = CourseDirectory(config=config, assignment_id=lab)
        super().__init__(coursedir=course, config=config, log=quiet, force=True)
        self.destination, self.cause = destination, ""

    def run(self) -> None:
        try:
            self.start()
        except NbGraderException as error:
            raise UserError(self.cause or str(error)) from error

    def convert_single_notebook(self, notebook_filename: str) -> None:
        try:
            super().convert_single_notebook(notebook_filename)
        except Exception as error:
            cause = str(error.__context__ or error).partition("\n")[0][:300]
            self.cause = f"nbgrader cannot release {Path(notebook_filename)}: {cause}"
            raise

    def _format_dest(self, assignment_id: str, student_id: str, escape: bool = False) -> str:
        return str(self.destination or super()._format_dest(assignment_id, student_id, escape))
