"""Observing and judging in one process, as a notebook's check does."""

from attnlab.checks.judge import Aspect, Verdict, agrees, judge
from attnlab.checks.observation import Observation
from attnlab.checks.observe import Answers, observe_further, observe_plain_call
from attnlab.checks.records import Record


def try_answer(record: Record, answers: Answers) -> tuple[list[Observation], Verdict]:
    observed: list[Observation] = []
    for case, expected in zip(record.cases, record.expected, strict=True):
        observation = observe_plain_call(record.contract, answers, case)
        # The judge looks no further where the values are wrong. A diagnosis wants one such case.
        is_first = not observed and observation.run.failure is None
        if is_first or agrees(Aspect.VALUES, case, expected, observation):
            observe_further(observation, record.contract, answers, case)
        observed.append(observation)
    return observed, judge(record.contract, record.cases, record.expected, observed)
