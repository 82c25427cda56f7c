"""`attngrade feedback`: one page for each student and lab."""

from pathlib import Path
from typing import Any

import msgspec
from nbgrader.preprocessors import ClearHiddenTests

from attngrade.grading.classroom import Classroom
from attngrade.grading.folders import replace_file
from attngrade.lms.course import opened_class
from attngrade.lms.unpacking import TIMESTAMP
from attngrade.lms.wording import counted, some_of
from attngrade.pages.questions import Question, read_questions
from attngrade.pages.rendering import render
from attngrade.standings import FLAGGED_BY_HAND, LabStandings, Standing, read_labs_with_work
from attnlab.errors import UserError

# `nbgrader release_feedback` finds a page's submission by these.
_FOR_THE_EXCHANGE = (TIMESTAMP, "submission_secret.txt")


def write_feedback(course: Path, lab: str | None) -> list[str]:
    """Returns what to tell the instructor."""
    with opened_class(course) as (classroom, gradebook):
        labs = read_labs_with_work(classroom, gradebook, lab)
        mark = ClearHiddenTests(config=classroom.config).begin_test_delimeter
        lines = []
        for each in labs:
            for standing in each.handed_in:
                _write_page(classroom, each, standing, mark)
            lines += _summary(classroom, each)
        return lines


def _write_page(classroom: Classroom, lab: LabStandings, standing: Standing, mark: str) -> None:
    """Work without a score gets a page too, so that no page with an older score is left."""
    student, questions = standing.student.id, list[Question]()
    notebooks = list(dict.fromkeys(notebook for notebook, _ in lab.maxima))
    for notebook in notebooks if standing.total is not None else []:
        path = classroom.folder("autograded", lab.name, student) / f"{notebook}.ipynb"
        questions += read_questions(notebook, _cells(path), lab, standing, mark)
    notes = [note for note in standing.notes if note != FLAGGED_BY_HAND]  # that is for staff
    page = render(
        "feedback", classroom, lab=lab, standing=standing, questions=questions, notes=notes
    )
    files = {f"{lab.name}.html": page}
    submitted = classroom.folder("submitted", lab.name, student)
    receipts = [submitted / name for name in _FOR_THE_EXCHANGE]
    if all(path.is_file() and not path.is_symlink() for path in receipts):
        files |= {path.name: path.read_bytes() for path in receipts}
        files |= {f"{notebook}.html": page for notebook in notebooks}
    for name, content in files.items():
        replace_file(classroom.folder("feedback", lab.name, student) / name, content)


def _cells(path: Path) -> list[dict[str, Any]]:
    try:
        return msgspec.json.decode(path.read_bytes())["cells"]
    except FileNotFoundError:  # it was not handed in, and the gradebook has its points
        return []
    except (msgspec.DecodeError, KeyError, TypeError) as error:
        raise UserError(f"{path} is damaged. Delete it, and run `attngrade grade`.") from error


def _summary(classroom: Classroom, lab: LabStandings) -> list[str]:
    place = classroom.folder("feedback", lab.name, "<student>") / f"{lab.name}.html"
    lines = [f"{lab.name}: {counted(len(lab.handed_in), 'page')}, as {place}"]
    waiting = {
        "not graded, and the page says so": [s for s in lab.handed_in if s.total is None],
        "not final, and the page says so": [s for s in lab.handed_in if s.pending],
        "flagged, so look before you send": [s for s in lab.handed_in if s.status == "flagged"],
    }
    return lines + [
        f"  {len(standings):,} {words}: {some_of(s.student.id for s in standings)}"
        for words, standings in waiting.items()
        if standings
    ]
