"""Observing and judging in one process, as a notebook's check does."""

from attnlab.checks.judge import Aspect, Verdict, agrees, judge
from attnlab.checks.observation import Observation
from attnlab.checks.observe import Answers, observe_further, observe_plain_call
from attnlab.checks.records import Record


def try_answer(record: Record, answers: Answers) -> tuple[list[Observation], Verdict]:
    observed = [observe_plain_call(record.contract, answers, case) for case in record.cases]
    for index in worth_observing_further(record, observed):
        observe_further(observed[index], record.contract, answers, record.cases[index])
    return observed, judge(record.contract, record.cases, record.expected, observed)


def worth_observing_further(record: Record, observed: list[Observation]) -> list[int]:
    """The judge looks no further where the values are wrong. A diagnosis wants one such case."""
    each_case = enumerate(zip(record.cases, record.expected, observed, strict=True))
    return [
        index
        for index, (case, expected, yours) in each_case
        if (index == 0 and yours.run.failure is None)
        or agrees(Aspect.VALUES, case, expected, yours)
    ]
