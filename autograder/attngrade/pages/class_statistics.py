"""What a lab's scores and mistakes say about the class."""

import statistics
from collections import defaultdict
from dataclasses import dataclass
from functools import cache, cached_property

import msgspec

from attngrade.standings import CellKey, LabStandings, Standing
from attnlab.paths import RECORDED

BANDS = 10


@dataclass
class Mistake:
    exercise: str
    name: str
    message: str
    students: list[Standing]
    points_lost: float


@dataclass
class QuestionResults:
    name: str
    maximum: float
    is_written: bool
    scores: list[float]  # of those who have one
    unmarked: list[Standing]
    unexplained: list[Standing]  # they answered and lost points, by no known mistake
    unanswered: list[Standing]

    @property
    def shares(self) -> list[float]:
        """Of the scores that are full, partial and zero."""
        full = sum(score >= self.maximum for score in self.scores)
        zero = sum(score <= 0 < self.maximum for score in self.scores)
        return [n / len(self.scores) for n in (full, len(self.scores) - full - zero, zero)]

    @property
    def mean(self) -> float:
        return statistics.fmean(self.scores)


class LabStatistics:
    """Work that is not graded, and answers that are not marked, never count as zeros."""

    def __init__(self, lab: LabStandings) -> None:
        self.lab = lab
        self.scored = [standing for standing in lab.handed_in if standing.total is not None]
        self.totals = sorted(standing.raw_total or 0 for standing in self.scored)

    def with_status(self, status: str) -> list[Standing]:
        return [standing for standing in self.lab.students.values() if standing.status == status]

    @property
    def median(self) -> float:
        return statistics.median(self.totals)

    @cached_property
    def bands(self) -> list[int]:
        """How many totals lie in each tenth of the maximum. The last has full marks and more."""
        counts = [0] * BANDS
        for total in self.totals:
            band = int(round(BANDS * total / (self.lab.maximum or 1), 6))
            counts[max(0, min(BANDS - 1, band))] += 1
        return counts

    @cached_property
    def mistakes(self) -> list[Mistake]:
        """The commonest first."""
        made = defaultdict(list)
        for standing in self.scored:
            for exercise, name in standing.mistakes.items():
                made[exercise, name].append(standing)
        mistakes = [
            Mistake(
                exercise, name, _messages(exercise).get(name, ""), who, self._lost(exercise, who)
            )
            for (exercise, name), who in sorted(made.items())
        ]
        return sorted(mistakes, key=lambda each: (-len(each.students), -each.points_lost))

    @cached_property
    def questions(self) -> list[QuestionResults]:
        return [self._question(key) for key in self.lab.maxima]

    @cached_property
    def outdated(self) -> dict[str, list[Standing]]:
        causes = defaultdict(list)
        for standing in self.scored:
            for cause in standing.outdated:
                causes[cause].append(standing)
        return causes

    def _question(self, key: CellKey) -> QuestionResults:
        name, maximum = key[1].removeprefix("test_"), self.lab.maxima[key]
        results = QuestionResults(name, maximum, key in self.lab.written, [], [], [], [])
        for standing in self.scored:
            if key in standing.unmarked or (score := standing.scores[key]) is None:
                results.unmarked.append(standing)
                continue
            results.scores.append(score)
            if (key[0], name) in standing.unanswered:
                results.unanswered.append(standing)
            elif score < maximum and name not in standing.mistakes and not results.is_written:
                results.unexplained.append(standing)
        return results

    def _lost(self, exercise: str, students: list[Standing]) -> float:
        keys = [key for key in self.lab.maxima if key[1] == f"test_{exercise}"]
        return sum(self.lab.maxima[key] - (s.scores[key] or 0) for key in keys for s in students)


class _KnownMistake(msgspec.Struct):
    name: str
    message: str


class _Record(msgspec.Struct):
    """The part of a record that can be read without torch."""

    mistakes: list[_KnownMistake]


@cache
def _messages(exercise: str) -> dict[str, str]:
    paths = RECORDED.glob(f"*/{exercise}.msgpack")
    records = [msgspec.msgpack.decode(path.read_bytes(), type=_Record) for path in paths]
    return {known.name: known.message for record in records for known in record.mistakes}
