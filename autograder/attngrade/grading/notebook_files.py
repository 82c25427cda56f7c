"""Finding the notebook to grade among what a student handed in."""

import re
from typing import Any

from attngrade.grading import names
from attngrade.grading.matching import find_owners, plain
from attngrade.grading.model import Cell, Master, Notes, NotGraded
from attngrade.pages.student_text import only_pictures
from attngrade.start_cell import is_start_cell
from attnlab.saved.parsing import parse_notebook

MAX_CELLS, MAX_CHARACTERS = 2000, 2_000_000
_NOTEBOOK = re.compile(r"\.ipynb(\.\w+)?$", re.I)  # browsers add .txt or .json


def is_notebook(name: str) -> bool:
    return bool(_NOTEBOOK.search(name))


def choose_notebooks(
    masters: list[Master], files: dict[str, bytes]
) -> list[tuple[Master, list[Cell] | None, Notes]]:
    """The student's version of each notebook, if there is one."""
    found: dict[str, dict[str, list[Cell]]] = {master.name: {} for master in masters}
    unreadable, foreign = [], []
    # By its content, where no name helps.
    for name in list(filter(is_notebook, files)) or [n for n in files if b'"nbformat"' in files[n]]:
        try:
            cells = read_cells(files[name])
        except ValueError as error:
            unreadable.append(f"{name} is not a whole notebook ({error})")
            continue
        likeness = {master.name: _likeness(master, cells) for master in masters}
        master = max(masters, key=lambda m: (likeness[m.name], name == f"{m.name}.ipynb"))
        if not likeness[master.name]:
            foreign.append(f"{name} is not a notebook of this assignment")
        elif cells not in found[master.name].values() or name == f"{master.name}.ipynb":
            others = {n: c for n, c in found[master.name].items() if c != cells}
            found[master.name] = others | {name: cells}
    if not any(found.values()):
        handed_in = ", ".join(sorted(files)[:5]) or "nothing"
        raise NotGraded("; ".join(unreadable + foreign) or f"there is no notebook, but {handed_in}")
    return [_choose(master, found[master.name], unreadable, foreign) for master in masters]


def _choose(
    master: Master, found: dict[str, list[Cell]], unreadable: list[str], foreign: list[str]
) -> tuple[Master, list[Cell] | None, Notes]:
    notes, expected = Notes(), f"{master.name}.ipynb"
    work = {name: _work(master, cells) for name, cells in found.items()}
    if unreadable and not any(work.values()):
        raise NotGraded("; ".join(unreadable))
    if not found:
        notes.flag("; ".join([f"{expected} was not handed in, and scores 0", *foreign]))
        return master, None, notes
    chosen = max(found, key=lambda name: (work[name], name == expected, name))
    if others := sorted(found.keys() - {chosen}):
        is_tie = any(work[name][:1] == work[chosen][:1] for name in others)
        why = "one with as many answers" if is_tie else "which has the most answers"
        notes.flag(f"graded {chosen}, {why}, and not {', '.join(others)}")
    elif chosen != expected:
        notes.repair(f"took {chosen} for {expected}")
    for trouble in unreadable:
        notes.flag(f"{trouble}, and was left out")
    if _likeness(master, found[chosen]) < 0.25:
        notes.doubt(f"{chosen} has little in common with {expected}")
    return master, found[chosen], notes


def read_cells(content: bytes) -> list[Cell]:
    nodes = parse_notebook(content).cells
    if len(nodes) > MAX_CELLS:
        raise ValueError(f"it has more than {MAX_CELLS:,} cells")
    if sum(len(node.source) for node in nodes if node.cell_type == "code") > MAX_CHARACTERS:
        raise ValueError(f"it has more than {MAX_CHARACTERS:,} characters of code")
    return [
        Cell(
            node.cell_type if node.cell_type in ("code", "markdown") else "raw",
            _source(node.source),
            _text_at(node, "id") or _text_at(node, "metadata", "id"),  # as Colab keeps it
            _text_at(node, "metadata", "nbgrader", "grade_id"),
            _text_at(node, "metadata", "nbgrader", "checksum"),
            only_pictures(node.get("attachments")),
        )
        for node in nodes
    ]


def _text_at(node: Any, *path: str) -> str | None:
    for key in path:
        node = node.get(key) if isinstance(node, dict) else None
    return node if isinstance(node, str) else None


def _source(text: str) -> str:
    text = re.sub(r"\r\n?", "\n", text).encode(errors="replace").decode()
    return "" if is_start_cell(text) else text


def _likeness(master: Master, cells: list[Cell]) -> float:
    """The share of the notebook's cells that are there, or 0 if none of them is telling."""
    texts, ids = {plain(cell.source) for cell in cells}, {cell.grade_id for cell in cells}
    marked = [given for given in master.cells if given.grade_id]
    there = [g for g in master.cells if g.released in texts or g.grade_id in ids - {None}]
    if 2 * len(there) > len(master.cells):
        return len(there) / len(master.cells)
    wanted = {name for given in marked if given.are_functions for name in given.names}
    code = [cell.source for cell in cells if cell.type == "code"]
    is_telling = any(
        g.grade_id in ids or (g.role == "test" and g.released in texts) for g in marked
    )
    if is_telling or any(wanted & names.definitions(source).keys() for source in code):
        return max(1, len(there)) / len(master.cells)
    return 0


def _work(master: Master, cells: list[Cell]) -> tuple[int, ...]:
    """How many answers differ from their stubs, then how many cells are new. Empty if none."""
    given = {cell.released for cell in master.cells} | {""}
    new = [j for j, cell in enumerate(cells) if plain(cell.source) not in given]
    owners = find_owners(master.cells, cells)
    answered = {i for j in new if (i := owners[j]) is not None and master.cells[i].role == "answer"}
    loose = [cells[j].source for j in new if owners[j] is None and cells[j].type == "code"]
    defined = {name for source in loose for name in names.bound(source)}
    answered |= {i for i, cell in enumerate(master.cells) if defined & set(cell.names)}
    return (len(answered), len(new)) if new else ()
