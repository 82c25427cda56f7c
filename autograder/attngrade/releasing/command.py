"""`attngrade release`: regenerate labs from `source/`, and zip them for students."""

from datetime import UTC, datetime
from pathlib import Path

from nbgrader.api import Assignment, Gradebook

from attngrade.due_dates import DUE_FILE, disagreement, in_words, parse_due, read_due
from attngrade.grading.classroom import Classroom
from attngrade.grading.folders import replace_file
from attngrade.grading.ledger import Ledger
from attngrade.lms.course import known_lab, opened_class
from attngrade.releasing.generating import generate, rehearse
from attngrade.releasing.handout import handout
from attngrade.settings import CONFIG_FILE
from attnlab.errors import UserError


def release(course: Path, lab: str | None, due: str | None) -> list[str]:
    """Returns what to tell the instructor. If one lab is at fault, none is released."""
    if due and not lab:
        raise UserError("Name the lab that --due is for.")
    with opened_class(course) as (classroom, gradebook):
        notebooks = classroom.folder("source", "lab").parent.glob("[!.]*/*.ipynb")
        labs = sorted({path.parent.name for path in notebooks})
        labs = [known_lab(lab, labs)] if lab else labs
        if not labs:
            raise UserError(f"{classroom.root} has no notebook in source/<lab>/.")
        stored = {assignment.name: assignment for assignment in gradebook.assignments}
        dates = {name: _due(classroom, name, due, stored.get(name)) for name in labs}
        for name in labs:
            rehearse(classroom, name, stored.get(name))
        gradebook.db.remove()
        if due:
            replace_file(classroom.folder("source", labs[0]) / DUE_FILE, f"{due}\n".encode())
        return [line for name in labs for line in _release(classroom, gradebook, name, dates[name])]


def _due(
    classroom: Classroom, lab: str, given: str | None, stored: Assignment | None
) -> datetime | None:
    """The file's date, unless that would undo one that was set in nbgrader since."""
    if given:
        return parse_due(given)
    source, current = classroom.folder("source", lab), stored.duedate if stored else None
    written, released = read_due(source), read_due(classroom.folder("release", lab))
    if written is None:  # deleting the file takes its date away
        return None if current == released else current
    if written == released != current:
        raise UserError(disagreement(source, written, current))
    return written


def _release(
    classroom: Classroom, gradebook: Gradebook, lab: str, due: datetime | None
) -> list[str]:
    generate(classroom.config, lab)
    assignment = gradebook.update_or_create_assignment(lab, duedate=due)
    folder = classroom.folder("release", lab)
    archive = folder.with_name(f"{lab}.zip")
    replace_file(archive, handout(folder))
    lines = [
        f"{archive}: {assignment.max_score:g} points, {'due ' * bool(due)}{in_words(due)}, "
        f"{archive.stat().st_size / 1e6:.1f} MB"
    ]
    if due and due.replace(tzinfo=UTC) < datetime.now(UTC):
        lines.append("  That date has passed.")
    beside = sorted(path.name for path in folder.iterdir() if path.suffix != ".ipynb")
    if "earlier.py" in beside:
        lines.append("  It holds the answers to the labs before it. Hand it out once they are due.")
    if others := [name for name in beside if name not in ("earlier.py", DUE_FILE)]:
        lines.append(f"  Students also get, from source/: {', '.join(others)}")
    plugin = Ledger(gradebook, assignment, classroom.config).penalties.plugin_inst
    if due and type(plugin).__name__ == "LateSubmissionPlugin" and plugin.penalty_method == "none":
        lines.append(f"  Late work loses nothing, until you choose a penalty in {CONFIG_FILE}.")
    if assignment.num_submissions:
        lines.append(f"  Run `attngrade grade {lab}` to bring its grades up to date.")
    return lines
