import subprocess
from functools import cache

import nbformat
import pytest
from hypothesis import strategies as st

from attngrade.answers import with_body, with_edits
from attngrade.exercise import Draw
from attngrade.grading_cases import GradingCases
from attngrade.labs import all_labs, lab_of
from attngrade.notebooks import filled_in
from attnlab.paths import COURSE

EXERCISES = [exercise for lab in all_labs() for exercise in lab.answer_cells]
each_exercise = pytest.mark.parametrize("exercise", EXERCISES)
each_lab = pytest.mark.parametrize("lab", all_labs(), ids=lambda lab: lab.name)
sizes, seeds = st.integers(1, 6), st.integers(0, 1000).map(lambda seed: Draw(str(seed)))


def randomise(module, draw):
    for parameter in module.parameters():
        parameter.data = 0.5 * draw.normal(*parameter.shape)
    return module


def spec(exercise):
    return lab_of(exercise).exercises[exercise]


@cache
def grading(exercise, seed=1):
    return GradingCases(exercise, seed)


def written(exercise, body):
    """The exercise's cell with this body."""
    return with_body(lab_of(exercise).answer_cells[exercise], body)


def edited(exercise, edits):
    return with_edits(lab_of(exercise).answer_cells[exercise], edits)


def mistaken(exercise, name):
    return edited(exercise, next(m.edits for m in spec(exercise).mistakes if m.name == name))


def namespace(exercise, source):
    """A solved notebook's names, but for this one answer."""
    return lab_of(exercise).answers(**{exercise: source})


def released(lab):
    return nbformat.read(COURSE / lab.name / f"{lab.name}.ipynb", as_version=4)


def cell(notebook, grade_id):
    return next(cell for cell in notebook.cells if cell.id == grade_id)


def solved(lab, **replaced):
    """The student's notebook, filled in with the references and any answers given."""
    return filled_in(released(lab), lab, **replaced)


def save(notebook, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    nbformat.write(notebook, path)
    return path


def run(*command, cwd=None):
    """A command's output. It must succeed."""
    result = subprocess.run([*map(str, command)], cwd=cwd, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout + result.stderr
