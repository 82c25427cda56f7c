"""What a notebook calls: `set_up`, `check`, `ready` and `progress`."""

import os
import sys
from typing import Any

from attnlab.checks.attempt import try_answer
from attnlab.checks.diagnose import Diagnosis, diagnose, explain_run, fix_first, headline, is_stub
from attnlab.checks.isolation import no_logs_or_warnings
from attnlab.checks.observe import Answers, run_on
from attnlab.checks.records import Record, lab_contracts, load_record
from attnlab.checks.report import show_report
from attnlab.checks.warm_up import warm_up
from attnlab.devices import best_device


def set_up() -> None:
    """Load what the checks need, so that each of them answers at once."""
    if not _is_grading():
        warm_up()


def check(exercise: str, points: float = 1, answers: Answers | None = None) -> float:
    """Check an answer on the visible cases, show the result, and return its score.

    Answers are looked up where this is called, unless a namespace is given.
    """
    with no_logs_or_warnings():
        return _check(exercise, points, caller_namespace() if answers is None else answers)


def _check(exercise: str, points: float, answers: Answers) -> float:
    record = load_record(exercise)
    observed, verdict = try_answer(record, answers)
    if verdict.passed:
        diagnosis = Diagnosis(_on_real_gpu(record, answers), printed=observed[0].printed)
    elif earlier := _first_failing(record.contract.needs, answers):
        diagnosis = fix_first(earlier)
    else:
        diagnosis = diagnose(record, observed, verdict)
    show_report(headline(exercise, verdict), diagnosis, passed=verdict.passed)
    return verdict.score(points)


def ready(*exercises: str) -> bool:
    """Whether to run a cell that trains or plots with these answers.

    Never while nbgrader grades or validates, and not before each answer works at least in part.
    """
    if _is_grading():
        return False
    answers = caller_namespace()
    verdicts = {name: try_answer(load_record(name), answers)[1] for name in exercises}
    if waiting := [name for name, verdict in verdicts.items() if verdict.share == 0]:
        print(f"This cell is waiting for {', '.join(waiting)}. Run it again after that.")
        return False
    if doubtful := [name for name, verdict in verdicts.items() if not verdict.passed]:
        print(f"Not passing yet: {', '.join(doubtful)}. What follows may be wrong.")
    return True


def progress(lab: str) -> None:
    """Show which of a lab's exercises pass, and which comes next."""
    answers = caller_namespace()
    lines, unfinished = [], []
    contracts = lab_contracts(lab)
    width = max(len(contract.id) for contract in contracts)
    for contract in contracts:
        observed, verdict = try_answer(load_record(contract.id), answers)
        if verdict.passed:
            state = "passed"
        else:
            unfinished.append(contract.id)
            started = contract.name in answers and not is_stub(observed)
            state = f"not yet ({verdict.tally()})" if started else "not started"
        lines.append(f"    {contract.id:<{width}}  {state}")
    lines.append(
        f"Next: `{unfinished[0]}`." if unfinished else "Next: the written questions, then save."
    )
    title = f"{lab}: {len(contracts) - len(unfinished)} of {len(contracts)} exercises pass"
    show_report(title, Diagnosis(lines), passed=not unfinished)


def caller_namespace() -> dict[str, Any]:
    """The globals of whoever called the function that calls this."""
    return sys._getframe(2).f_globals


def _is_grading() -> bool:
    return bool(os.environ.get("NBGRADER_EXECUTION"))


def _first_failing(exercises: list[str], answers: Answers) -> str | None:
    for exercise in exercises:
        record = load_record(exercise)
        if not try_answer(record, answers)[1].passed:
            return _first_failing(record.contract.needs, answers) or exercise
    return None


def _on_real_gpu(record: Record, answers: Answers) -> list[str]:
    """Advice only: points come from the simulated GPU, so that no machine grades differently."""
    if _is_grading() or (device := best_device()).type == "cpu":
        return []
    for case, expected in zip(record.cases, record.expected, strict=True):
        run = run_on(device, record.contract, answers, case)
        if trouble := explain_run(record.contract, case, expected.run, run).lines:
            return [
                f"It costs no points, but on your {device} device it fails: {case.label}.",
                *trouble,
            ]
    return [f"It gives the same results on your {device} device."]
