"""What `attngrade collect` did, and how it says so."""

from collections import Counter
from dataclasses import dataclass, field
from enum import Enum

from attngrade.lms.people import Source
from attngrade.lms.wording import counted, printable, some_of


class Outcome(Enum):
    NEW = "new"
    REPLACED = "replaced"
    UNCHANGED = "unchanged"
    LEFT = "left"


@dataclass
class Collected:
    student: str
    outcome: Outcome
    files: list[str]
    remarks: list[str]
    trouble: str = ""  # why it cannot be graded


@dataclass
class Collection:
    lab: str
    source: Source
    students: list[Collected] = field(default_factory=list)
    left: list[tuple[str, str]] = field(default_factory=list)  # what is nobody's, and why
    litter: list[str] = field(default_factory=list)
    advice: list[str] = field(default_factory=list)

    def lines(self) -> list[str]:
        """What needs a person comes last, where it stays on the screen."""
        lines = []
        for each in sorted(
            self.students, key=lambda c: (bool(c.trouble), bool(c.remarks), c.student)
        ):
            remarks = each.remarks + [f"cannot be graded: {each.trouble}"] * bool(each.trouble)
            if remarks or each.outcome is not Outcome.UNCHANGED:
                said = "; ".join([some_of(each.files), *remarks])
                lines.append(f"  {each.outcome.value:<9}  {each.student}: {said}")
        lines += [f"  {'left':<9}  {name}: {cause}" for name, cause in self.left]
        lines += [f"  {'ignored':<9}  {some_of(self.litter, 10)}"] * bool(self.litter)
        counts = Counter(each.outcome for each in self.students)
        totals = ", ".join(f"{counts[outcome]:,} {outcome.value}" for outcome in Outcome)
        origin = "a plain folder" if self.source is Source.PLAIN else self.source.value
        lines.append(
            f"{self.lab}: {counted(len(self.students), 'student')} from {origin}: {totals}"
        )
        return [printable(line) for line in lines + self.advice]
