"""An instructor's whole week, by the commands alone."""

import csv
import re
import subprocess
from datetime import datetime, timedelta
from zipfile import ZipFile

import nbformat
import pytest

from attngrade.cli import main
from attngrade.labs import all_labs
from attngrade.lms import simulated
from attngrade.notebooks import filled_in
from classes import LAB, MISTAKE, WRITTEN, configure, feedback, words
from helpers import cell, mistaken, run, save
from lms_class import ADA, JOSE, OTHER_WEI, WEI
from servers import jupyter_server

DUE = datetime(2027, 3, 1, 12, 0)  # in Berlin
EVERYONE = [ADA, JOSE, WEI, OTHER_WEI]
_HALF = """\
from nbgrader.plugins import BasePlugin
class Half(BasePlugin):
    def late_submission_penalty(self, student, score, seconds):
        return score / 2
"""


class Canvas:
    grade_column = 5

    def download(self, folder, work, late, attempt):
        simulated.canvas_gradebook(folder / "sheet.csv", EVERYONE, {"Lab 1: Masks": 12})
        simulated.canvas_download(folder / "work.zip", work, late=late, attempt=attempt)
        return ["--late-at", "2027-03-01 12:30"]


class Moodle:
    grade_column = 4

    def download(self, folder, work, late, attempt):
        times = {s: DUE + timedelta(minutes=30 if s in late else -30) for s in work}
        times = dict.fromkeys(EVERYONE) | times
        simulated.moodle_worksheet(folder / "sheet.csv", LAB, times, 12, due=DUE)
        simulated.moodle_download(folder / "work.zip", LAB, work)
        return []


def rows(path):
    return list(csv.reader(path.read_text(encoding="utf-8-sig").splitlines()))


def mark_in_the_formgrader(course, score):
    with jupyter_server(["jupyter", "lab", "--allow-root"], cwd=course) as server:
        for each in server.get(f"formgrader/api/submitted_notebooks/{LAB}/{LAB}").json():
            for kind, change in [
                ("grade", {"manual_score": score}),
                ("comment", {"manual_comment": "Say more about widths."}),
            ]:
                found = server.get(f"formgrader/api/{kind}s?submission_id={each['id']}").json()
                (written,) = (row for row in found if row["name"] == WRITTEN)
                server.put(f"formgrader/api/{kind}/{written['id']}", change)


@pytest.mark.parametrize("lms", [Canvas(), Moodle()], ids=["canvas", "moodle"])
def test_a_week(copy_of_a_class, tmp_path, lms):
    course = copy_of_a_class()

    def attngrade(*arguments, code=0):
        command = ["attngrade", *map(str, arguments), "--course", course]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == code, done.stdout + done.stderr
        return done.stdout

    def collect(work, late=(), attempt=1):
        options = lms.download(tmp_path, work, late, attempt)
        sheet = ["--worksheet", "sheet.csv", "--timezone", "Europe/Berlin"]
        return attngrade("collect", LAB, "work.zip", *sheet, *options)

    def uploaded(*options):
        attngrade("export", LAB, "--into", "sheet.csv", "-o", "upload.csv", *options)
        return [row[lms.grade_column] for row in rows(tmp_path / "upload.csv")[-4:]]

    def answered(**replaced):
        with ZipFile(course / "release" / f"{LAB}.zip") as archive:
            notebook = nbformat.reads(archive.read(f"{LAB}/{LAB}.ipynb"), as_version=4)
        cell(notebook, WRITTEN).source = "A simulated answer."
        text = nbformat.writes(filled_in(notebook, all_labs()[0], **replaced))
        return {f"{LAB}.ipynb": text.encode()}

    (course / "half.py").write_text(_HALF)
    configure(course, "c.AssignLatePenalties.plugin_class = 'half.Half'")
    attngrade("release", LAB, "--due", "2027-03-01 12:00 Europe/Berlin")
    wrong = answered(causal_mask=mistaken("causal_mask", MISTAKE.name))
    work = {ADA: answered(), JOSE: wrong, WEI: {"lab.pdf": b"%PDF"}}
    collect(work)
    assert "2 graded, 0 repaired, 0 flagged, 1 not graded" in attngrade("grade", code=5)
    attngrade("export", "--into", "sheet.csv", "-o", "upload.csv", code=2)  # nothing is marked
    mark_in_the_formgrader(course, 2)
    assert uploaded() == ["10.00", "9.00", "", ""]
    assert f"1 student in causal_mask: {MISTAKE.name}" in attngrade("report")

    # A late resubmission. Its mark is kept, and wants another look.
    assert "1 replaced" in collect(work | {JOSE: answered()}, late=[JOSE], attempt=2)
    assert uploaded("--provisional")[1] == ""
    assert "(1 unchanged)" in attngrade("grade", code=5)
    assert (uploaded()[1], uploaded("--provisional")[1]) == ("", "5.00")
    mark_in_the_formgrader(course, 1)

    # A regrade: a point moves from one exercise to another.
    path = course / "source" / LAB / f"{LAB}.ipynb"
    source = nbformat.read(path, as_version=4)
    cell(source, "test_pad_lines").metadata.nbgrader.points = 1
    cell(source, "test_causal_mask").metadata.nbgrader.points = 2
    save(source, path)
    attngrade("grade", code=2)
    attngrade("release", LAB)
    assert "unchanged" not in attngrade("grade", code=5)
    assert uploaded() == ["9.00", "4.50", "", ""]

    attngrade("feedback")
    (jose,) = (path.name for path in (course / "feedback").glob("*jose*"))
    page = words(feedback(course, jose))
    for said in ("4.5 of 12 points", "causal_mask 2 of 2", "Late penalty", "Say more about"):
        assert said in page
    attngrade("export", "-o", "grades.csv")
    header, *table = rows(tmp_path / "grades.csv")
    assert sorted((r[header.index("status")], r[header.index("score")]) for r in table) == [
        ("graded", "4.5"),
        ("graded", "9"),
        ("not graded", ""),
        ("not submitted", ""),
    ]


def test_the_demo_goes_through_every_step_and_says_that_it_is_simulated(tmp_path):
    printed = run("attngrade", "demo", folder := tmp_path / "demo")
    assert "20 graded, 6 repaired, 2 flagged, 2 not graded, 1 not submitted" in printed
    report = folder / "reports" / "class.html"
    assert f"The report is {report}" in printed
    pages = [report, *folder.glob("feedback/*/*/*.html")]
    assert len(pages) == 31
    assert all("A simulated class" in page.read_text(encoding="utf-8") for page in pages)
    assert main(["demo", str(folder)]) == 2


@pytest.mark.parametrize(
    "command", ["demo", "init", "release", "collect", "grade", "feedback", "report", "export"]
)
def test_each_command_has_an_example_and_fails_in_words(command, tmp_path, capsys):
    with pytest.raises(SystemExit):
        main([command, "--help"])
    assert re.search(rf"Example:\s+attngrade\s+{command}", capsys.readouterr().out)
    (tmp_path / "source").write_text("not a class")
    more = {"collect": [LAB, str(tmp_path)], "export": ["-o", str(tmp_path / "out.csv")]}
    assert main([command, *more.get(command, []), "--course", str(tmp_path)]) == 2
    assert str(tmp_path) in capsys.readouterr().err
