"""Finding the known mistake that an answer behaves like."""

from attnlab.checks.judge import Aspect, Verdict, agrees
from attnlab.checks.observation import Observation
from attnlab.checks.records import KnownMistake, Record


def recognise(record: Record, observed: list[Observation], verdict: Verdict) -> KnownMistake | None:
    """The one mistake that the evidence points to. With two candidates or none, we do not guess."""
    candidates = [known for known in record.mistakes if known.aspect is verdict.first_fault]
    for matches in (_matches_everywhere, _matches_in_part):
        found = [known for known in candidates if matches(known, record, observed)]
        if found:
            return found[0] if len(found) == 1 else None
    return None


def _matches_everywhere(known: KnownMistake, record: Record, observed: list[Observation]) -> bool:
    if known.aspect is Aspect.TYPES:  # `agrees` looks at types only where the values are equal
        kinds = [[[v.kind for v in o.run.outputs] for o in s] for s in (known.observed, observed)]
        return kinds[0] == kinds[1]
    each_case = zip(record.cases, known.observed, observed, strict=True)
    return all(agrees(known.aspect, *each) for each in each_case)


def _matches_in_part(known: KnownMistake, record: Record, observed: list[Observation]) -> bool:
    """For this mistake in another style, or beside a second one that shows on other cases.

    The answer must be wrong wherever the mistake is, and give the mistake's own wrong numbers on
    two cases. Equal random floats are no coincidence, as equal masks or exceptions could be.
    """
    if known.aspect is not Aspect.VALUES:
        return False
    evidence = 0
    for case, expected, mistaken, yours in zip(
        record.cases, record.expected, known.observed, observed, strict=True
    ):
        if agrees(Aspect.VALUES, case, expected, mistaken):
            continue
        if agrees(Aspect.VALUES, case, expected, yours):
            return False
        evidence += _is_distinctive(mistaken) and agrees(Aspect.VALUES, case, mistaken, yours)
    return evidence >= 2


def _is_distinctive(observation: Observation) -> bool:
    numbers = observation.run.outputs[0].numbers if observation.run.outputs else None
    return (
        numbers is not None
        and numbers.is_floating_point()
        and len(numbers[numbers.isfinite()].unique()) > 4
    )
