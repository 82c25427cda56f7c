"""What students get: up to date, complete, and with no answer or hidden case in it."""

import ast
import re
import tomllib

import pytest

from attngrade.answers import solution_body
from attngrade.build import build
from attngrade.equivalence import equivalent
from attngrade.labs import all_labs, lab_of
from attnlab.checks import codec
from attnlab.checks.records import load_record
from attnlab.paths import COURSE, PACKAGE, RECORDED, ROOT
from helpers import EXERCISES, cell, each_exercise, each_lab, grading, released, spec


def squeezed(text):
    return re.sub(r"\s+", "", text)


def answer_lines(lab):
    """The lines of a lab's solutions that are particular enough to give something away."""
    bodies = [solution_body(source) for source in lab.answer_cells.values()]
    lines = {squeezed(line) for body in bodies for line in body.splitlines()}
    return {line for line in lines if len(line) > 30}


def secrets(lab):
    """Those lines, the model answers to its written questions, and their marking guides."""
    marked = [c for c in lab.lesson.cells if c.cell_type == "markdown" and "nbgrader" in c.metadata]
    prose = [c.source.split("BEGIN MARK SCHEME")[-1] for c in marked]
    return answer_lines(lab) | {
        squeezed(line) for text in prose for line in text.splitlines() if len(line) > 50
    }


def leaks(lab, text):
    text = squeezed(text)
    return {line for line in secrets(lab) if line in text}


def released_text(lab):
    others = [path for path in (COURSE / lab.name).glob("*.*") if path.suffix != ".ipynb"]
    sources = [cell.source for cell in released(lab).cells]
    return "\n".join([*sources, *(path.read_text() for path in others)])


def test_course_is_fresh():
    assert build(write=False) == [], "run `make course`"


def test_a_changed_record_is_not_taken_for_fresh():
    content = (RECORDED / "02_attention" / "attention.msgpack").read_bytes()
    record = codec.decode(content, dict)
    record["expected"][0]["run"]["outputs"][0]["numbers"] *= 1 + 1e-6
    assert equivalent(".msgpack", content, codec.encode(record))
    record["expected"][0]["run"]["outputs"][0]["numbers"] *= 1.01
    assert not equivalent(".msgpack", content, codec.encode(record))


@each_lab
def test_release_holds_no_answer_to_this_lab_or_a_later_one(lab):
    text = released_text(lab)
    for other in all_labs()[all_labs().index(lab) :]:
        assert leaks(other, text) == set()
    assert not re.search("attngrade|HIDDEN TESTS|SOLUTION|MARK SCHEME", text)
    assert not any(cell.get("outputs") for cell in released(lab).cells)


@each_lab
def test_the_search_for_leaks_finds_them_in_the_lesson(lab):
    assert leaks(lab, (lab.folder / "lesson.py").read_text()) == secrets(lab)
    assert len(answer_lines(lab)) >= len(lab.exercises)


@each_lab
def test_package_holds_no_answer(lab):
    files = [path for path in PACKAGE.rglob("*.*") if path.suffix != ".pyc"]
    assert leaks(lab, "".join(path.read_bytes().decode("latin-1") for path in files)) == set()


def test_package_never_imports_the_grader():
    for path in PACKAGE.rglob("*.py"):
        assert not re.search(r"(import|from) attngrade", path.read_text()), path


@each_exercise
def test_package_holds_no_hidden_case(exercise):
    visible = load_record(exercise).cases
    hidden = grading(exercise).record.cases[len(visible) :]
    assert hidden
    assert not {codec.encode(c.inputs) for c in hidden} & {codec.encode(c.inputs) for c in visible}


def test_hidden_values_differ_between_classes():
    first, second = (grading("attention", seed).record.cases[-1] for seed in (1, 2))
    assert not first.inputs["q"].equal(second.inputs["q"])


@each_exercise
def test_exercise_has_minutes_hints_and_its_graded_cell(exercise):
    notebook = released(lab_of(exercise))
    at = notebook.cells.index(cell(notebook, exercise))
    brief = notebook.cells[at - 1].source.split(f"### Exercise `{exercise}`")[1]
    assert re.match(r" \(\d+ minutes\)", brief)
    assert brief.count("<details><summary>Hint") in (2, 3)
    graded = notebook.cells[at + 1]
    assert graded.metadata.nbgrader.grade_id == f"test_{exercise}"
    assert graded.metadata.nbgrader.points == spec(exercise).points
    earlier = EXERCISES[EXERCISES.index(exercise) - load_record(exercise).contract.position :]
    assert set(spec(exercise).needs) <= set(earlier[: earlier.index(exercise)])


@each_lab
def test_lab_has_goals_figures_and_written_questions(lab):
    cells = released(lab).cells
    assert "**Goals.**" in cells[0].source
    minutes = sum(int(n) for c in cells for n in re.findall(r"\((\d+) minutes\)", c.source))
    assert f"About {minutes} minutes" in cells[0].source
    for each in cells:
        figures = re.findall(r"!\[.{20,}\]\(attachment:(.+)\)", each.source)  # with alt text
        assert figures == list(each.get("attachments", {}))
    answers = [c for c in cells if c.source == "YOUR ANSWER HERE" and c.metadata.nbgrader.grade]
    guides = [c for c in lab.lesson.cells if "BEGIN MARK SCHEME" in c.source]
    assert 1 <= len(answers) == len(guides) <= 2


@each_lab
def test_only_guarded_cells_draw_or_train(lab):
    for each in (c for c in released(lab).cells if c.cell_type == "code"):
        for node in ast.parse(each.source).body:
            text = ast.unparse(node)
            if not text.startswith(("if attnlab.ready(", "def ", "class ", "@", "from ")):
                assert not re.search(r"show_\w+\(|_if_available\(|train_\w+\(|backward\(", text), (
                    text
                )


@pytest.mark.parametrize("name", ["constraints.txt", "environment.yml"])
def test_every_dependency_is_listed(name):
    conda_names = {"torch": "pytorch", "opencv-python-headless": "py-opencv"}
    conda_names["matplotlib"] = "matplotlib-base"
    text = (ROOT / name).read_text().lower()
    assert "://" not in text
    for requirement in tomllib.loads((ROOT / "pyproject.toml").read_text())["project"][
        "dependencies"
    ]:
        package, versions = re.fullmatch(r"([\w-]+)(.*)", requirement).groups()
        if name == "constraints.txt":
            assert f"\n{package}==" in text
        else:
            assert f"- {conda_names.get(package, package)}{versions}\n" in text
