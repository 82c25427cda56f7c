"""What `attngrade grade` prints at the end, and its exit code."""

from collections import Counter
from datetime import datetime

from attngrade.due_dates import in_words
from attngrade.grading.model import Note, Status
from attngrade.grading.results import Result
from attngrade.lms.wording import printable

EXIT_CODES = {Status.GRADED: 0, Status.REPAIRED: 3, Status.FLAGGED: 4, Status.NOT_GRADED: 5}


class Summary:
    def __init__(self) -> None:
        self.counts: dict[str, Counter[Status]] = {}
        self.unchanged: Counter[str] = Counter()
        self.penalised: dict[str, tuple[int, datetime | None]] = {}  # how many, and the due date
        self.causes: dict[str, list[tuple[Status, str, list[Note]]]] = {}

    def add(
        self, assignment: str, student: str, result: Result, is_unchanged: bool = False
    ) -> None:
        self.counts.setdefault(assignment, Counter())[result.status] += 1
        self.unchanged[assignment] += is_unchanged
        if result.notes:
            self.causes.setdefault(assignment, []).append((result.status, student, result.notes))

    @property
    def exit_code(self) -> int:
        return max((EXIT_CODES[s] for counts in self.counts.values() for s in counts), default=0)

    def lines(self) -> list[str]:
        """What needs a person comes last, where it stays on the screen."""
        lines = []
        for assignment, counts in sorted(self.counts.items()):
            totals = ", ".join(f"{counts[status]} {status.value}" for status in Status)
            unchanged = self.unchanged[assignment]
            lines.append(f"{assignment}: {totals}" + f" ({unchanged} unchanged)" * bool(unchanged))
            late, due = self.penalised.get(assignment, (0, None))
            lines += [f"  {late} lost points for handing in after {in_words(due)}"] * bool(late)
            causes = self.causes.get(assignment, [])
            for status, student, notes in sorted(causes, key=lambda c: (EXIT_CODES[c[0]], c[1])):
                texts = [n.text for n in sorted(notes, key=lambda n: -EXIT_CODES[n.status])]
                more = [f"and {len(texts) - 4} more, listed in its notebook"] * (len(texts) > 4)
                lines.append(f"  {status.value:<10}  {student}: {'; '.join(texts[:4] + more)}")
        return [printable(line) for line in lines]
