"""A class to copy, and simulated students, for the tests of `collect` and `export`."""

import io
import shutil
from functools import cache
from zipfile import ZipFile

import pytest
from nbgrader.api import Gradebook

from attngrade.class_folder import create_class
from attngrade.lms.simulated import SimulatedStudent
from attnlab.paths import COURSE

LAB, NEXT_LAB = "01_masks", "02_attention"
NOTEBOOK = f"{LAB}.ipynb"
# All simulated.
ADA = SimulatedStudent("Ada", "Quill", 101)
JOSE = SimulatedStudent("José", "Núñez", 102)
WEI = SimulatedStudent("Wei", "Li", 103)
OTHER_WEI = SimulatedStudent("Wei", "Li", 104)
_made = []


@pytest.fixture
def course(tmp_path, tmp_path_factory):
    if not _made:
        _made.append(tmp_path_factory.mktemp("pristine") / "class")
        create_class(_made[0])
    return shutil.copytree(_made[0], tmp_path / "class")


@cache
def notebook(mark="", lab=LAB):
    """The released notebook, with `mark` as its first written answer."""
    released = (COURSE / lab / f"{lab}.ipynb").read_bytes()
    return released.replace(b'"YOUR ANSWER HERE"', f'"An answer: {mark}"'.encode(), 1)


def work(*students, mark="", lab=LAB):
    return {each: {f"{lab}.ipynb": notebook(f"{each.number}{mark}", lab)} for each in students}


def zipped(members):
    with ZipFile(content := io.BytesIO(), "w", compression=8) as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return content.getvalue()


def files_in(folder):
    paths = (path for path in folder.rglob("*") if path.is_file() and path.name != "lock")
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def gradebook(course):
    return Gradebook(f"sqlite:///{course / 'gradebook.db'}", "class")


def set_due(course, due):
    with gradebook(course) as book:
        book.update_or_create_assignment(LAB, duedate=due)
