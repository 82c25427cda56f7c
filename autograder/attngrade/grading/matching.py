"""Which of the instructor's cells each of a student's cells is."""

from collections import defaultdict
from functools import lru_cache

from attngrade.grading.model import Cell, GivenCell


@lru_cache(maxsize=512)
def plain(source: str) -> str:
    """Without the white space that editors change."""
    return "\n".join(line.rstrip() for line in source.strip().splitlines())


def find_owners(given: list[GivenCell], cells: list[Cell]) -> list[int | None]:
    """By nbgrader's id, else by Jupyter's, else by the text. None for a cell of their own.

    Unmarked code is known by its text alone: once edited, it is the student's.
    """
    by_grade_id = {cell.grade_id: i for i, cell in enumerate(given) if cell.grade_id}
    by_id = {cell.node["id"]: i for i, cell in enumerate(given) if cell.role != "code"}
    by_text = defaultdict(list)
    for i, cell in enumerate(given):
        by_text[cell.released].append(i)
    owners = [by_grade_id.get(cell.grade_id or "", by_id.get(cell.id)) for cell in cells]
    taken, last = set(owners), -1
    for j, mine in enumerate(cells):
        if owners[j] is None and (same := by_text.get(text := plain(mine.source))) and text:
            free = [i for i in same if i not in taken]
            # Equal stubs are told apart by their order.
            owners[j] = next((i for i in free if i > last), free[0] if len(free) == 1 else None)
            if len(same) == 1 and given[same[0]].role in ("answer", "test"):
                owners[j] = same[0]  # a second copy, too
            taken.add(owners[j])
        last = last if (owner := owners[j]) is None else owner
    return owners
