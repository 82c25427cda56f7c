"""The expected values of a lab's exercises, computed once for the class."""

from pathlib import Path

from attngrade.grading.digests import code_digest, digest
from attngrade.grading.model import Assignment, Task
from attngrade.settings import class_seed
from attnlab.errors import UserError
from attnlab.paths import ROOT, lab_folders


def tasks_digest(assignment: Assignment, source: Path) -> str:
    """It changes when the tasks would, and needs no torch."""
    if not (exercises := _exercises(assignment)):
        return ""
    labs = lab_folders(ROOT / "solutions")
    homes = [
        lab for lab in labs if any((lab / "exercises" / f"{e}.py").exists() for e in exercises)
    ]
    return digest(class_seed(source), code_digest(*homes))


def compute_tasks(assignment: Assignment, source: Path) -> dict[str, Task]:
    from attngrade.grading_cases import GradingCases
    from attnlab.checks import codec

    tasks = {}
    for exercise in _exercises(assignment):
        try:
            graded = GradingCases(exercise, class_seed(source))
        except ValueError as error:
            raise UserError(f"{assignment.name} cannot be graded. {error}") from error
        tasks[exercise] = Task(
            codec.encode((graded.contract, graded.record.cases)),
            codec.encode(graded.record.expected),
            graded.lab.reference_code(graded.earlier),
            [graded.lab.contract(earlier).name for earlier in graded.earlier],
        )
    return tasks


def _exercises(assignment: Assignment) -> list[str]:
    cells = [cell for master in assignment.masters for cell in master.cells]
    return [cell.exercise for cell in cells if cell.role == "test" and cell.exercise]
