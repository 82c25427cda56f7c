"""A class from `attngrade init`, under nbgrader's own commands."""

import json
import shutil

import nbformat
import pytest
from nbgrader.api import Gradebook

from attngrade.class_folder import create_class
from attngrade.cli import main
from attngrade.grading_cases import GradingCases
from attngrade.labs import all_labs, lab_of
from attngrade.settings import class_seed
from helpers import cell, each_lab, edited, mistaken, namespace, released, run, save, solved
from servers import jupyter_server

MASKS = all_labs()[0]


@pytest.fixture(scope="module")
def new_class(tmp_path_factory):
    folder = tmp_path_factory.mktemp("classes") / "Spring '27 (é)"
    assert main(["init", str(folder)]) == 0
    return folder


@pytest.fixture
def course(new_class, tmp_path):
    """A copy, which also shows that a class can be moved."""
    return shutil.copytree(new_class, tmp_path / new_class.name)


def submit(course, student, lab, notebook):
    return save(notebook, course / "submitted" / student / lab.name / f"{lab.name}.ipynb")


def scores(course, student, lab):
    with Gradebook(f"sqlite:///{course / 'gradebook.db'}") as gradebook:
        grades = gradebook.find_submission_notebook(lab.name, lab.name, student).grades
        return {
            grade.name.removeprefix("test_"): grade.auto_score
            for grade in grades
            if grade.name.startswith("test_")
        }


def autograded(course, student, lab):
    path = course / "autograded" / student / lab.name / f"{lab.name}.ipynb"
    return nbformat.read(path, as_version=4)


@each_lab
def test_solved_untouched_and_mistaken_notebooks_get_their_scores(course, lab):
    mistakes = {name: edited(name, spec.mistakes[-1].edits) for name, spec in lab.exercises.items()}
    submit(course, "solved", lab, solved(lab))
    submit(course, "untouched", lab, released(lab))
    submit(course, "mistaken", lab, solved(lab, **mistakes))
    run("nbgrader", "autograde", lab.name, cwd=course)

    points = {name: spec.points for name, spec in lab.exercises.items()}
    assert scores(course, "solved", lab) == points
    assert scores(course, "untouched", lab) == dict.fromkeys(points, 0)
    # With a slip in every answer, each must score as if it were the only one.
    seed = class_seed(course / "source")
    alone = {
        name: GradingCases(name, seed).try_answer(namespace(name, source)).score(points[name])
        for name, source in mistakes.items()
    }
    assert scores(course, "mistaken", lab) == alone
    assert all(alone[name] < points[name] for name in points)

    for student in ("solved", "untouched"):
        for each in autograded(course, student, lab).cells:
            if not each.id.startswith("test_"):  # so nothing trained, drew or failed
                assert not each.get("outputs"), each.source


def test_a_noisy_notebook_with_clashing_names_gets_full_marks_and_leaks_nothing(course):
    noise = (
        "import logging, sys, warnings\nimport matplotlib.pyplot as plt\n"
        "warnings.warn('old')\nlogging.error('log')\nprint(lengths.tolist(), file=sys.stderr)\n"
        "display(lengths)\nplt.figure()\npositions = "
    )
    notebook = solved(MASKS, padding_mask=edited("padding_mask", {"positions = ": noise}))
    clash = "import logging\nlogging.basicConfig()\ncheck = score = grade = attnlab = 1\n"
    notebook.cells.insert(3, nbformat.v4.new_code_cell(f"{clash}torch.set_grad_enabled(False)"))
    cell(notebook, "setup").source += "\nfrom math import prod"
    cell(notebook, "downsampling_factor").source += "\nprod([1])"
    submit(course, "noisy", MASKS, notebook)
    run("nbgrader", "autograde", MASKS.name, cwd=course)
    assert scores(course, "noisy", MASKS) == {n: s.points for n, s in MASKS.exercises.items()}
    shown = json.dumps(cell(autograded(course, "noisy", MASKS), "test_padding_mask").outputs)
    assert "[2, 4]" in shown and "257" not in shown and "image/png" not in shown


@pytest.mark.parametrize(("echo", "warn"), [("all", "always"), ("none", "error")])
def test_display_log_and_warning_settings_change_no_score(course, echo, warn):
    notebook = solved(
        MASKS, image_padding_mask=mistaken("image_padding_mask", "factor fixed at 16")
    )
    settings = f"%precision 0\n%config InteractiveShell.ast_node_interactivity = {echo!r}"
    settings += "\nimport logging, warnings\nlogging.basicConfig(level=logging.DEBUG)"
    settings += f"\nwarnings.simplefilter({warn!r})"
    notebook.cells.insert(2, nbformat.v4.new_code_cell(settings))
    submit(course, "student", MASKS, notebook)
    run("nbgrader", "autograde", MASKS.name, cwd=course)
    assert list(scores(course, "student", MASKS).values()) == [2, 2, 1, 1.33, 1]


def test_validate_passes_a_solved_notebook_and_fails_an_untouched_one(course):
    notebook = solved(MASKS)
    for each in notebook.cells:
        each.source = each.source.replace("YOUR ANSWER HERE", "An answer.")
    folder = course / "release" / MASKS.name
    assert "Success!" in run("nbgrader", "validate", save(notebook, folder / "mine.ipynb"))
    assert "FAILED ON 7 CELL" in run("nbgrader", "validate", folder / f"{MASKS.name}.ipynb")


def test_a_week_through_the_exchange_the_formgrader_and_feedback(course, tmp_path):
    lab, home = lab_of("attention"), tmp_path / "student"
    home.mkdir()
    course_id = "Spring-27-é"
    shared = [f"--Exchange.root={course / 'exchange'}", f"--course={course_id}"]
    run("nbgrader", "release_assignment", lab.name, cwd=course)
    run("nbgrader", "fetch_assignment", lab.name, *shared, cwd=home)
    notebook = solved(lab, attention=mistaken("attention", "mask ignored"))
    cell(notebook, "why_scale").source = "The variance is d."
    save(notebook, home / lab.name / f"{lab.name}.ipynb")
    run("nbgrader", "submit", lab.name, *shared, cwd=home)
    run("nbgrader", "collect", lab.name, cwd=course)
    run("nbgrader", "autograde", lab.name, cwd=course)
    (student,) = (path.name for path in (course / "submitted").iterdir())
    assert scores(course, student, lab)["attention"] == 1.8

    with jupyter_server(["jupyter", "lab", "--allow-root"], cwd=course) as server:
        (submission,) = server.get(
            f"formgrader/api/submitted_notebooks/{lab.name}/{lab.name}"
        ).json()
        page = server.get(f"formgrader/submissions/{submission['id']}").text
        assert "Marking guide" in page and "The variance is d." in page
        grades = server.get(f"formgrader/api/grades?submission_id={submission['id']}").json()
        written = next(grade for grade in grades if grade["name"] == "why_scale")
        assert written["needs_manual_grade"]
        server.put(f"formgrader/api/grade/{written['id']}", {"manual_score": 1})

    run("nbgrader", "generate_feedback", lab.name, cwd=course)
    feedback = (course / "feedback" / student / lab.name / f"{lab.name}.html").read_text()
    assert "12.8 / 17.0" in feedback and "The mask has no effect" in feedback
    for secret in ("HIDDEN", "attngrade", "Marking guide", str(class_seed(course / "source"))):
        assert secret not in feedback


def test_points_changed_in_the_source_reach_the_checks(course):
    path = course / "source" / MASKS.name / f"{MASKS.name}.ipynb"
    source = nbformat.read(path, as_version=4)
    cell(source, "test_pad_lines").metadata.nbgrader.points = 0.5
    cell(source, "test_causal_mask").metadata.nbgrader.points = 10
    save(source, path)
    run("nbgrader", "generate_assignment", MASKS.name, "--force", cwd=course)
    submit(course, "student", MASKS, solved(MASKS))  # fetched before the change
    run("nbgrader", "autograde", MASKS.name, cwd=course)
    given = scores(course, "student", MASKS)
    assert (given["pad_lines"], given["causal_mask"]) == (0.5, 10)


def test_init_never_overwrites(course, capsys):
    before = {path: path.read_bytes() for path in course.rglob("*") if path.is_file()}
    assert main(["init", "--course", str(course)]) == 2
    assert "Nothing was changed" in capsys.readouterr().err
    assert {path: path.read_bytes() for path in course.rglob("*") if path.is_file()} == before


def test_a_class_is_private_and_has_a_seed_of_its_own(new_class, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    create_class(tmp_path, exchange=tmp_path / "shared")
    assert (tmp_path / "notes.txt").read_text() == "mine"
    assert str(tmp_path / "shared") in (tmp_path / "nbgrader_config.py").read_text()
    assert class_seed(tmp_path / "source") != class_seed(new_class / "source")
    for name in ("source", "gradebook.db", "attngrade.toml", "submitted"):
        assert (tmp_path / name).stat().st_mode & 0o077 == 0


def test_a_path_that_nbgrader_would_misread_is_refused(tmp_path, capsys):
    assert main(["init", str(tmp_path / "class [2027]")]) == 2
    assert "wildcard" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
