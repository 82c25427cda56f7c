"""`attngrade release`, and its zips in a student's hands."""

import ast
import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from datetime import datetime
from zipfile import ZipFile

import nbformat
import pytest
from nbformat.v4 import new_code_cell

from attngrade.cli import main
from attngrade.labs import all_labs
from attngrade.notebooks import filled_in
from attngrade.releasing.handout import PACKAGES, SPEECH_PACKAGES
from attngrade.settings import class_seed
from classes import LAB, PLAIN, Work, grade, gradebook, marked, outcome
from helpers import cell, each_lab, save
from lms_class import files_in
from test_course_files import leaks

ATTENTION = all_labs()[1]
_COLAB = """
import shutil, sys, types
sys.modules["google"] = types.ModuleType("google")
sys.modules["google.colab"] = colab = types.ModuleType("google.colab")
colab.files = types.SimpleNamespace(upload=lambda: shutil.copy({archive!r}, "{lab} (1).zip"))
"""


@pytest.fixture(scope="module")
def released(copy_of_a_class):
    course = copy_of_a_class()
    assert release(course) == 0
    return course


@pytest.fixture
def course(copy_of_a_class):
    return copy_of_a_class()


def release(course, *arguments):
    return main(["release", *arguments, "--course", str(course)])


def members(course, name):
    with ZipFile(course / "release" / f"{name}.zip") as archive:
        return {each: archive.read(each) for each in archive.namelist()}


def zipped_notebook(course, name):
    return nbformat.reads(members(course, name)[f"{name}/{name}.ipynb"], as_version=4)


def without_the_install(folder, *arguments, **environment):
    """Python with our dependencies. `-S` leaves out the editable install of the checkout."""
    environment = os.environ | {"PYTHONPATH": sysconfig.get_path("purelib")} | environment
    command = [sys.executable, "-S", *arguments]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


def edit_source(course, change, name=LAB):
    path = course / "source" / name / f"{name}.ipynb"
    notebook = nbformat.read(path, as_version=4)
    change(notebook)
    save(notebook, path)


def add_question(notebook, hidden="### BEGIN HIDDEN TESTS\nassert six()\n### END HIDDEN TESTS"):
    answer = "def six():\n    ### BEGIN SOLUTION\n    return 2 * 3\n    ### END SOLUTION"
    notebook.cells += [
        marked(new_code_cell(answer), "six", solution=True),
        marked(new_code_cell(f"six()\n{hidden}"), "test_six", grade=True, locked=True, points=1),
    ]


@each_lab
def test_a_zip_holds_only_what_students_may_see(released, lab):
    files = members(released, lab.name)
    text = b"".join(files[n] for n in files if not n.endswith((".npz", ".safetensors")))
    text = text.decode("latin-1") + "\n".join(
        each.source for each in zipped_notebook(released, lab.name).cells
    )
    for other in all_labs()[all_labs().index(lab) :]:
        assert leaks(other, text) == set()
    seed = class_seed(released / "source")
    assert not re.search(f"attngrade.hidden|HIDDEN TESTS|BEGIN SOLUTION|MARK SCHEME|{seed}", text)
    assert {name.split("/")[3] for name in files if "/recorded/" in name} == {lab.name}


def test_the_zips_requirements_cover_what_it_imports(released):
    code = [c for n, c in members(released, LAB).items() if n.endswith(".py")]
    code += [(lab.folder / "lesson.py").read_bytes() for lab in all_labs()]
    imported = set()
    for node in (node for source in code for node in ast.walk(ast.parse(source))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            imported.add(getattr(node, "module", node.names[0].name).partition(".")[0])
    with_jupyter = {"IPython", "ipywidgets", "jupyterlab", "packaging", "traitlets"}
    known = {*sys.stdlib_module_names, *PACKAGES, *SPEECH_PACKAGES, *with_jupyter}
    assert imported - known == {"attnlab", "earlier"}
    speech = members(released, "07_speech_llm")["07_speech_llm/requirements.txt"]
    assert b"transformers<" in speech and b"nbgrader" not in speech


@pytest.mark.parametrize("place", ["laptop", "colab"])
def test_a_zip_runs_alone(released, tmp_path, place):
    archive, folder = released / "release" / f"{ATTENTION.name}.zip", tmp_path
    notebook = filled_in(zipped_notebook(released, ATTENTION.name), ATTENTION)
    code = [each.source for each in notebook.cells if each.cell_type == "code"]
    if place == "laptop":
        shutil.unpack_archive(archive, tmp_path)
        folder = tmp_path / ATTENTION.name
    else:
        code.insert(0, _COLAB.format(archive=str(archive), lab=ATTENTION.name))
    mine = save(notebook, folder / f"{ATTENTION.name}.ipynb").read_bytes()
    done = without_the_install(folder, "-c", "\n".join([*code, "print(attnlab.__file__)"]))
    assert "5 of 5 exercises pass" in done.stdout, done.stderr
    assert done.stdout.strip().endswith(str(folder / "attnlab" / "__init__.py"))
    assert (folder / f"{ATTENTION.name}.ipynb").read_bytes() == mine
    if place == "laptop":
        checked = without_the_install(folder, "-m", "attnlab", "check", f"{ATTENTION.name}.ipynb")
        assert checked.returncode == 0, checked.stdout + checked.stderr


def test_the_first_cell_installs_what_is_missing_or_says_what_is_wrong(released, tmp_path):
    start = zipped_notebook(released, LAB).cells[0].source
    assert "in its unzipped folder" in without_the_install(tmp_path, "-c", start).stderr
    shutil.unpack_archive(released / "release" / f"{LAB}.zip", tmp_path)
    folder = tmp_path / LAB
    (folder / "attnlab_files" / "packages.json").write_text(json.dumps({"tiny": "tiny>=1"}))
    pip = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": "..", "PIP_TARGET": ".", "PIP_CONSTRAINT": ""}
    assert "pip could not install" in without_the_install(folder, "-c", start, **pip).stderr
    with ZipFile(tmp_path / "tiny-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("tiny.py", "print('tiny is here')")
        wheel.writestr("tiny-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: tiny\nVersion: 1")
        wheel.writestr("tiny-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
        wheel.writestr("tiny-1.dist-info/RECORD", "")
    done = without_the_install(folder, "-c", f"{start}\nimport tiny", **pip)
    assert "The lab is ready.\ntiny is here" in done.stdout, done.stderr


def test_a_plain_assignment_is_zipped_as_it_is(released):
    assert list(members(released, PLAIN)) == [f"{PLAIN}/{PLAIN}.ipynb"]


def test_changes_in_the_source_reach_the_zip_and_the_grades(course, tmp_path):
    def change(notebook):
        notebook.cells[0].source += "\n\nOffice hours are on Friday."
        cell(notebook, "test_causal_mask").metadata.nbgrader.points = 5
        add_question(notebook)

    edit_source(course, change)
    (course / "source" / LAB / "due.txt").write_text("2027-07-01 23:59 Asia/Tokyo\r\n", "utf-8-sig")
    assert release(course, LAB) == 0
    notebook = filled_in(zipped_notebook(course, LAB), all_labs()[0])
    assert "Office hours" in notebook.cells[1].source
    assert "2 * 3" not in cell(notebook, "six").source
    cell(notebook, "six").source = "def six():\n    return 6"
    # The student hands in the whole unzipped folder.
    shutil.unpack_archive(course / "release" / f"{LAB}.zip", course / "submitted" / "student")
    save(notebook, course / "submitted" / "student" / LAB / f"{LAB}.ipynb")
    grade(course)
    assert outcome(course, LAB, "student") == (13, "graded", "")
    with gradebook(course) as book:
        assert book.find_assignment(LAB).duedate == datetime(2027, 7, 1, 14, 59)


def test_a_due_date_is_never_changed_or_passed_over_silently(course, capsys):
    def due():
        with gradebook(course) as book:
            return book.find_assignment(PLAIN).duedate

    for unclear in ("2027-03-01", "2027-03-01 23:59", "01/03/2027 23:59 UTC", "2027-03-01 9:00 X"):
        assert release(course, PLAIN, "--due", unclear) == 2
    assert release(course, PLAIN, "--due", "2027-03-01 23:59 Europe/Berlin") == 0
    assert due() == datetime(2027, 3, 1, 22, 59)
    with gradebook(course) as book:  # as in the formgrader
        book.update_or_create_assignment(PLAIN, duedate=datetime(2027, 3, 5))
    Work(course, PLAIN).hand_in("student")
    assert release(course, PLAIN) == 2
    assert "the gradebook says 2027-03-05 00:00 UTC" in capsys.readouterr().err
    assert "Choose with" in grade(course).stderr
    assert release(course, PLAIN, "--due", "2027-03-05 00:00 UTC") == 0
    (course / "source" / PLAIN / "due.txt").unlink()
    assert "due.txt is gone" in grade(course).stderr
    assert release(course, PLAIN) == 0
    assert due() is None


def _repeat_an_id(notebook):
    cell(notebook, "mean").metadata.nbgrader.grade_id = "double"


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda n: add_question(n, "### BEGIN HIDDEN TEST\n6\n### END HIDDEN TEST"), "spelling"),
        (lambda n: add_question(n, "### BEGIN HIDDEN TESTS\n6"), "No end hidden tests"),
        (_repeat_an_id, "Duplicate grade id: double"),
    ],
)
def test_a_slip_in_the_source_is_named_and_changes_nothing(course, capsys, change, cause):
    edit_source(course, change, PLAIN)
    before = files_in(course)
    assert release(course, PLAIN) == 2
    assert cause in capsys.readouterr().err
    assert files_in(course) == before


@pytest.mark.parametrize("name", ["{}.ipynb.bak", "{}.ipynb~", "old/answers.json", "{}.pdf"])
def test_a_backup_or_export_of_the_solved_notebook_is_refused(course, capsys, name):
    source = course / "source" / PLAIN
    (path := source / name.format(PLAIN)).parent.mkdir(exist_ok=True)
    path.write_bytes(b"%PDF" if "pdf" in name else (source / f"{PLAIN}.ipynb").read_bytes())
    before = files_in(course)
    assert release(course, PLAIN) == 2
    assert f"Students would get {path}" in capsys.readouterr().err
    assert files_in(course) == before


def test_a_copy_of_the_notebook_and_a_question_added_after_grading_are_refused(course, capsys):
    source = course / "source" / PLAIN
    copy = shutil.copy(source / f"{PLAIN}.ipynb", source / f"{PLAIN}-Copy1.ipynb")
    assert release(course, PLAIN) == 2
    assert "looks like a copy" in capsys.readouterr().err
    copy.unlink()
    Work(course, PLAIN).hand_in("student")
    grade(course)
    edit_source(course, add_question, PLAIN)
    before = files_in(course)
    assert release(course, PLAIN) == 2
    assert "cannot add or remove six, test_six" in capsys.readouterr().err
    assert files_in(course) == before
