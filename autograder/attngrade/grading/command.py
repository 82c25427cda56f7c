"""Grading a class: each assignment's new and changed submissions."""

import gc
import importlib
import sys
from contextlib import AbstractContextManager

from nbgrader.api import Gradebook
from tqdm import tqdm

from attngrade.grading.assignments import load_assignment
from attngrade.grading.batch import Batch
from attngrade.grading.classroom import Classroom, open_classroom
from attngrade.grading.ledger import Ledger, count_penalised
from attngrade.grading.model import Note, Status
from attngrade.grading.results import Result
from attngrade.grading.summary import Summary
from attngrade.grading.workers import Workers, available_cores, cluster_workers, local_workers
from attngrade.lms.course import known_lab
from attngrade.sandbox.launcher import cannot_confine
from attngrade.sandbox.messages import Setup
from attngrade.sandbox.process import CannotStart, StudentProcess
from attnlab.errors import UserError


def grade_class(
    lab: str | None, jobs: int | None, force: bool, scheduler: str | None, confined: bool
) -> int:
    """Grade the class in the current folder, print a summary, and return the exit code."""
    classroom, summary = open_classroom(), Summary()
    try:
        with classroom.gradebook() as gradebook:
            work = _find_work(classroom, gradebook, lab, force, confined, summary)
            if total := sum(len(students) for _, students in work):
                setup = work[0][0].assignment.setup
                count = min(jobs or available_cores(), total)
                with _workers(setup, count, scheduler, gradebook) as workers:
                    _grade(work, workers, total, summary)
            for each in gradebook.assignments:
                summary.penalised[each.name] = count_penalised(gradebook, each), each.duedate
    finally:
        print("\n".join(summary.lines()), end="\n" * bool(summary.counts))
    if not summary.counts:
        place = classroom.folder("submitted", lab or "<lab>", "<student>")
        print(f"Nothing to grade. Submissions go in {place}.")
    return summary.exit_code


def _find_work(
    classroom: Classroom,
    gradebook: Gradebook,
    lab: str | None,
    force: bool,
    confined: bool,
    summary: Summary,
) -> list[tuple[Batch, list[str]]]:
    stored = {assignment.name: assignment for assignment in gradebook.assignments}
    lab = lab and known_lab(lab, stored)
    work = []
    for name, students in classroom.submissions().items():
        if name not in stored:
            stray = Result(notes=[Note(Status.NOT_GRADED, "the gradebook has no such assignment")])
            for student in [] if lab else students:
                summary.add(name, student, stray)
        elif lab in (None, name):
            assignment = load_assignment(classroom, stored[name], confined)
            batch = Batch(classroom, assignment, Ledger(gradebook, stored[name], classroom.config))
            pending = []
            for student in students:
                if not force and (result := batch.standing_result(student)):
                    batch.ledger.settle_penalties(student)
                    summary.add(name, student, result, is_unchanged=True)
                else:
                    pending.append(student)
            work += [(batch, pending)] * bool(pending)
    gradebook.db.remove()
    return work


def _workers(
    setup: Setup, count: int, scheduler: str | None, gradebook: Gradebook
) -> AbstractContextManager[Workers]:
    importlib.import_module("attngrade.grading.job")
    sys.modules["torch"].set_num_threads(1)  # the cores are for the jobs, and threads do not fork
    if scheduler:
        return cluster_workers(scheduler)
    try:
        if setup.confined:
            StudentProcess(setup, {}).close()
    except CannotStart as error:
        raise UserError(cannot_confine(str(error))) from error
    gradebook.engine.dispose()  # no fork may hold a connection
    gc.freeze()
    return local_workers(count)


def _grade(
    work: list[tuple[Batch, list[str]]], workers: Workers, total: int, summary: Summary
) -> None:
    with tqdm(
        total=total, unit=" submissions", mininterval=0.2 if sys.stderr.isatty() else 10
    ) as bar:
        for batch, students in work:
            bar.set_description(batch.name)
            for student, result in batch.grade(students, workers):
                summary.add(batch.name, student, result)
                bar.update()
