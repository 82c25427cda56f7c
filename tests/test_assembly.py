"""Putting a student's work into the instructor's notebook, under any mix of mishaps."""

import contextlib
import copy
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from nbformat.v4 import new_code_cell

from attngrade.grading.assembly import assemble
from attngrade.grading.assignments import load_assignment
from attngrade.grading.classroom import open_classroom
from attngrade.grading.model import Notes, NotGraded, Status
from attngrade.grading.notebook_files import choose_notebooks, read_cells
from classes import LAB, Work


@pytest.fixture(scope="module")
def master_and_work(copy_of_a_class):
    course = copy_of_a_class()
    with contextlib.chdir(course), (classroom := open_classroom()).gradebook() as gradebook:
        stored = gradebook.find_assignment(LAB)
        return load_assignment(classroom, stored, True).masters[0], Work(course, LAB)


places = st.integers(0, 10**6)
mishaps = st.tuples(st.sampled_from(["move", "copy", "strip", "delete", "add"]), places, places)


@settings(max_examples=150)
@given(st.lists(mishaps, max_size=12))
def test_every_answer_and_test_ends_in_its_place(master_and_work, happened):
    master, work = master_and_work[0], copy.deepcopy(master_and_work[1])
    answers = {c.grade_id: work[c.grade_id].source for c in master.cells if c.names}
    cells = work.notebook.cells
    for mishap, here, there in happened:
        here, there = here % len(cells), there % len(cells)
        if mishap == "move":
            cells.insert(there, cells.pop(here))
        elif mishap == "copy":
            cells.insert(there, copy.deepcopy(cells[here]))
        elif mishap == "strip":
            cells[here].update(metadata={}, id=f"new-{there}")
        elif mishap == "add":
            cells.insert(there, new_code_cell(f"scratch = {here}"))
        elif cells[here].source not in answers.values():
            del cells[here]
    placed = assemble(master.cells, read_cells(work.text().encode()), Notes())
    marked = [cell for cell in placed if cell.given and cell.given.grade_id]
    assert [cell.given for cell in marked] == [cell for cell in master.cells if cell.grade_id]
    for cell in marked:
        if cell.type == "code":
            assert cell.source == answers.get(cell.given.grade_id, cell.given.node["source"])


@pytest.mark.parametrize("where", ["question", "code cell", "question and answer", "nowhere"])
def test_a_misplaced_written_answer_reaches_the_marker(master_and_work, where):
    master, work = master_and_work[0], copy.deepcopy(master_and_work[1])
    answer, cells = work["blank_padding"], work.notebook.cells
    answer.source = "Half of it." if "answer" in where else "YOUR ANSWER HERE"
    if "question" in where:
        cells[cells.index(answer) - 1].source += "\n\nBecause of the bias."
    elif where == "code cell":
        cells.insert(cells.index(answer) + 1, new_code_cell("# Because of the bias."))
    placed = assemble(master.cells, read_cells(work.text().encode()), notes := Notes())
    graded = next(c for c in placed if c.given and c.given.grade_id == "blank_padding")
    is_gathered = where in ("question", "code cell")
    assert ("Because of the bias." in graded.source) == is_gathered
    assert any(n.status is Status.FLAGGED for n in notes.settle(lost_points=False)) == is_gathered
    assert any("Because of the bias." in c.source for c in placed) == (where != "nowhere")


values = st.recursive(
    st.none() | st.integers() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=4,
)


@settings(max_examples=100)
@given(places, st.sampled_from(["source", "metadata", "id", "cell_type", "attachments"]), values)
def test_a_damaged_cell_is_read_or_refused(master_and_work, at, key, value):
    master, work = master_and_work[0], copy.deepcopy(master_and_work[1])
    work.notebook.cells[at % len(work.notebook.cells)][key] = value
    try:
        ((_, cells, _),) = choose_notebooks(
            [master], {"a.ipynb": json.dumps(work.notebook).encode()}
        )
    except NotGraded as cause:
        assert "a.ipynb is not a whole notebook" in str(cause)
    else:
        assert len(cells) == len(work.notebook.cells)
