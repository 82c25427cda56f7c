"""Recording what the reference and each known mistake give on an exercise's visible cases."""

from msgspec.structs import replace

from attngrade.answers import with_edits
from attngrade.cases import visible_cases
from attngrade.labs import Lab
from attnlab.checks.judge import Aspect, judge
from attnlab.checks.observation import Failure, Observation, Run
from attnlab.checks.observe import observe
from attnlab.checks.records import KnownMistake, Record


def record_exercise(lab: Lab, exercise: str) -> Record:
    contract, cases = lab.contract(exercise), visible_cases(lab, exercise)

    def observe_all(source: str) -> list[Observation]:
        answers = lab.answers(**{exercise: source})
        return [observe(contract, answers, case) for case in cases]

    expected = observe_all(lab.reference(exercise))
    for case, seen in zip(cases, expected, strict=True):
        failure = seen.run.failure or seen.gradient_failure or seen.simulated.failure
        if trouble := failure or seen.changed or seen.simulated.misplaced or seen.forbidden:
            raise ValueError(f"The reference of {exercise} fails on {case.label!r}: {trouble}")
    mistakes = []
    for mistake in lab.exercises[exercise].mistakes:
        observed = observe_all(with_edits(lab.answer_cells[exercise], mistake.edits))
        aspect = judge(contract, cases, expected, observed).first_fault
        if aspect is None:
            raise ValueError(f"No visible case of {exercise} shows the mistake {mistake.name!r}.")
        kept = [_essentials(seen, aspect is Aspect.GRADIENTS) for seen in observed]
        mistakes.append(KnownMistake(mistake.name, mistake.message, aspect, kept))
    return Record(contract, cases, [_essentials(seen, True) for seen in expected], mistakes)


def _essentials(seen: Observation, with_gradients: bool) -> Observation:
    """Only what judging compares. A failure's lines would give the reference away."""
    return replace(
        seen,
        run=replace(seen.run, failure=_without_lines(seen.run.failure)),
        gradients=seen.gradients if with_gradients else {},
        gradient_failure=_without_lines(seen.gradient_failure) if with_gradients else None,
        simulated=Run([], _without_lines(seen.simulated.failure), seen.simulated.misplaced),
    )


def _without_lines(failure: Failure | None) -> Failure | None:
    return failure and Failure(failure.type, failure.message)
