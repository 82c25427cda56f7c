"""`attngrade export`, and the standings behind it. Every student here is simulated."""

import csv
import io
import re
import shutil
from datetime import datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from attngrade.cli import main
from attngrade.grading.assignments import load_assignment
from attngrade.grading.batch import Batch
from attngrade.grading.ledger import Ledger
from attngrade.grading.model import GradedNotebook, Note, Status
from attngrade.lms.collect import collect
from attngrade.lms.columns import read_number
from attngrade.lms.course import opened_class
from attngrade.lms.export import export
from attngrade.lms.grades_csv import inert
from attngrade.lms.simulated import (
    SimulatedStudent,
    canvas_download,
    canvas_gradebook,
    moodle_download,
    moodle_worksheet,
)
from attngrade.lms.table import Table
from attngrade.standings import read_standings
from attnlab.errors import UserError
from classes import configure
from lms_class import (
    ADA,
    JOSE,
    LAB,
    NEXT_LAB,
    NOTEBOOK,
    OTHER_WEI,
    WEI,
    course,  # noqa: F401
    gradebook,
    set_due,
    work,
)

# ruff: noqa: F811
NOON = datetime(2027, 3, 1, 12, 0)
A, J, W = "quillada-101", "nunezjose-102", "liwei-103"


def grade(course, points, *, unmarked=(), notes=None):
    """Saves, as the grader does, these points for each student's first cell."""
    with opened_class(course) as (classroom, book):
        stored = book.find_assignment(LAB)
        assignment = load_assignment(classroom, stored, True)
        batch = Batch(classroom, assignment, Ledger(book, stored, classroom.config))
        cells = sorted(stored.notebooks[0].grade_cells, key=lambda c: (c.cell_type, c.name))
        for student, score in points.items():
            scores = {cell.name: 0.0 for cell in cells} | {cells[0].name: score}
            scores[cells[-1].name] = None if student in unmarked else 0.0
            submission = batch._read(student)
            said = (notes or {}).get(student, [])
            batch._save(
                submission, [GradedNotebook(LAB, submission.files[NOTEBOOK], scores, {}, said)]
            )


def mark(course, student, score, extra_credit=None):
    """As the formgrader does."""
    with gradebook(course) as book:
        for each in book.find_submission_notebook(LAB, LAB, student).grades:
            if each.needs_manual_grade:
                each.manual_score, each.extra_credit = score, extra_credit
                each.needs_manual_grade = False
        book.db.commit()


def maximum(course):
    with gradebook(course) as book:
        return book.find_assignment(LAB).max_score


def exported(course):
    export(course, course / "grades.csv")
    with (course / "grades.csv").open(encoding="utf-8-sig", newline="") as file:
        return {row["student"]: row for row in csv.DictReader(file)}


def filled(course, sheet, **options):
    done = export(course, course / "out.csv", into=sheet, force=True, **options)
    return (course / "out.csv").read_bytes(), "\n".join(done.lines())


def grades_in(content, column):
    return [row[column] for row in csv.reader(io.StringIO(content.decode())) if "@" in "".join(row)]


@pytest.fixture
def canvas(course, tmp_path):
    """A gradebook. Two have handed in, and a third has not."""
    sheet = canvas_gradebook(tmp_path / "canvas.csv", [ADA, JOSE, WEI], {LAB: maximum(course)})
    collect(course, LAB, canvas_download(tmp_path / "a.zip", work(ADA, JOSE)), worksheet=sheet)
    return sheet


@pytest.fixture
def moodle(course, tmp_path):
    times = {JOSE: NOON, WEI: NOON, OTHER_WEI: NOON, ADA: None}
    sheet = moodle_worksheet(tmp_path / "moodle.csv", LAB, times, maximum(course))
    download = moodle_download(tmp_path / "a.zip", LAB, work(JOSE, WEI, OTHER_WEI))
    collect(course, LAB, download, worksheet=sheet)
    grade(course, {"jose-nunez": 2.5, "wei-li-s103": 1, "wei-li-s104": 0})
    return sheet


def test_no_score_is_blank_and_a_zero_is_a_zero(course, canvas):
    grade(course, {A: 0})
    rows = exported(course)
    assert {name: (row["status"], row["score"], row["final"]) for name, row in rows.items()} == {
        A: ("graded", "0", "yes"),
        J: ("not graded", "", ""),
        W: ("not submitted", "", ""),
    }
    assert rows[J]["name"] == "José Núñez" and "attngrade grade" in rows[J]["notes"]


def test_a_flag_lasts_until_a_person_takes_it_off(course, canvas):
    notes = {A: [Note(Status.REPAIRED, 'took "x", for y')], J: [Note(Status.FLAGGED, "two files")]}
    grade(course, {A: 1, J: 2}, notes=notes)
    rows = exported(course)
    assert (rows[A]["status"], rows[A]["notes"]) == ("repaired", 'took "x", for y')
    assert rows[J]["status"] == "flagged" and "flagged: two files" in filled(course, canvas)[1]
    with gradebook(course) as book:
        book.find_submission_notebook(LAB, LAB, J).flagged = False
        book.db.commit()
    assert exported(course)[J]["status"] == "repaired"


def test_a_resubmission_has_no_score_until_it_is_graded(course, canvas, tmp_path):
    grade(course, {A: 1, J: 2})
    collect(course, LAB, canvas_download(tmp_path / "b.zip", work(ADA, mark="2"), attempt=2))
    row = exported(course)[A]
    assert (row["status"], row["score"], row["raw_score"]) == ("not graded", "", "")
    assert "changed since it was graded" in row["notes"]
    assert grades_in(filled(course, canvas)[0], 5) == ["", "2.00", ""]


def test_changed_tests_make_a_score_provisional(course, canvas):
    grade(course, {A: 1})
    (course / "attngrade.toml").write_text("format = 1\nseed = 5\n")
    row = exported(course)[A]
    assert (row["score"], row["final"]) == ("1", "no")
    assert "the lab or the grader has changed" in row["notes"]


def test_totals_are_nbgraders_own(course, canvas):
    (course / "half.py").write_text(
        "from nbgrader.plugins import BasePlugin\n"
        "class Half(BasePlugin):\n"
        "    def late_submission_penalty(self, student, score, seconds): return score / 2\n"
    )
    configure(course, "c.AssignLatePenalties.plugin_class = 'half.Half'")
    set_due(course, NOON)
    (course / "submitted" / A / LAB / "timestamp.txt").write_text("2027-03-01 13:00:00 UTC")
    grade(course, {A: 3, J: 2}, unmarked=[A, J])
    mark(course, A, 1.5, extra_credit=0.25)
    rows = exported(course)
    with gradebook(course) as book:
        for student in (A, J):
            theirs = book.find_submission(LAB, student)
            assert float(rows[student]["score"]) == theirs.score - theirs.late_submission_penalty
    assert (rows[A]["score"], rows[A]["late_penalty"], rows[J]["unmarked"]) == ("3.25", "1.5", "1")
    assert rows[A]["final"] == "no" and "would be 2.375" in rows[A]["notes"]
    grade(course, {A: 3}, unmarked=[A])
    assert [exported(course)[A][name] for name in ("score", "final")] == ["2.375", "yes"]


def test_a_mark_above_its_questions_points_is_not_final(course, canvas):
    grade(course, {A: 1, J: 1}, unmarked=[A, J])
    mark(course, A, 15)
    mark(course, J, 2, extra_credit=13)
    rows = exported(course)
    assert (rows[A]["final"], rows[J]["final"]) == ("no", "yes")
    assert "is marked 15 out of 2" in rows[A]["notes"]


def test_standings_have_each_cell_and_comment(course, canvas):
    grade(course, {A: 3}, unmarked=[A])
    with gradebook(course) as book:
        stored = book.find_submission_notebook(LAB, LAB, A)
        stored.comments[0].manual_comment = "Well put."
        commented, scores = stored.comments[0].name, {g.name: g.auto_score for g in stored.grades}
        book.db.commit()
    with opened_class(course) as opened:
        (lab,) = read_standings(*opened)
    assert lab.maximum == maximum(course)
    assert lab.students[A].scores == {(LAB, name): score for name, score in scores.items()}
    assert lab.students[A].comments == {(LAB, commented): "Well put."}
    assert len(lab.students[A].unmarked) == 1 and set(lab.students[A].unmarked) <= lab.written


@pytest.mark.filterwarnings("ignore::sqlalchemy.exc.SAWarning")  # nbgrader's own
def test_work_that_stock_nbgrader_graded(course, canvas):
    with gradebook(course) as book:  # it adds the rows first, and leaves them if it then fails
        for student in (A, J):
            for each in book.add_submission(LAB, student).notebooks[0].grades:
                each.auto_score, each.needs_manual_grade = each.max_score, False
        book.db.commit()
    shutil.copytree(course / "submitted" / A, course / "autograded" / A)
    rows = exported(course)
    assert (rows[A]["status"], float(rows[A]["score"])) == ("graded", maximum(course))
    assert (rows[J]["status"], rows[J]["score"]) == ("not graded", "")

    (path := course / "submitted" / A / LAB / NOTEBOOK).chmod(0o644)
    path.write_bytes(path.read_bytes().replace(b"An answer", b"Another answer"))
    assert exported(course)[A]["score"] == ""


def test_no_cell_starts_a_formula(course, canvas):
    with gradebook(course) as book:
        book.update_or_create_student(A, first_name="=1+1", last_name='x;@SUM(1),"y"', email="-a")
    row = exported(course)[A]
    assert (row["name"], row["email"]) == ("'=1+1 x;'@SUM(1),\"y\"", "'-a")


@given(st.text("=+-@ ;\t\r\n'\"a"))
def test_no_part_of_a_cell_starts_a_formula(text):
    parts = re.split("[;\t\r\n]", inert(text))
    assert not any(part.lstrip(' "').startswith(tuple("=+-@")) for part in parts)
    assert inert(text).replace("'", "") == text.replace("'", "")


@given(st.binary() | st.text('a,;"\r\n \ufeffé').map(str.encode), st.sampled_from(",;\t"))
def test_a_table_keeps_every_byte(content, separator):
    assert Table(content, separator).encode() == content


@given(st.lists(st.lists(st.text('ab,;"\r\n'), min_size=2), min_size=1), st.sampled_from(",;\t"))
def test_a_table_reads_what_the_csv_module_writes(rows, separator):
    csv.writer(text := io.StringIO(), delimiter=separator).writerows(rows)
    table = Table(text.getvalue().encode(), separator)
    assert [row.cells for row in table.rows[:-1]] == [[c.strip() for c in row] for row in rows]


def resaved(content, encoding="utf-8", decimal=".", title="", **dialect):
    rows = csv.reader(io.StringIO(content.decode("utf-8-sig")))
    writer = csv.writer(text := io.StringIO(), **dialect)
    for row in rows:
        writer.writerow(re.sub(r"^(\d+)\.(\d+)$", rf"\1{decimal}\2", cell) for cell in row)
        writer.writerow([""] * len(row))
    return (title + text.getvalue()).encode(encoding)


def in_german(content):
    header = (
        "ID,Vollständiger Name,E-Mail-Adresse,Status,Bewertung,Bestwertung,Bewertung kann geändert "
        "werden,Zuletzt geändert (Abgabe),Zuletzt geändert (Bewertung),Feedback als Kommentar\n"
    )
    rows = content.split(b"\n", 1)[1].replace(b"Participant ", b"Teilnehmer/in")
    return header.encode() + rows.replace(b"Yes", b"Ja")


SAVED_AS = [
    {"delimiter": ";", "decimal": ",", "encoding": "cp1252"},
    {"delimiter": "\t", "lineterminator": "\r", "encoding": "utf-8-sig"},
    {"decimal": ",", "quoting": csv.QUOTE_ALL, "title": "sep=,\nSpring term\n"},
    {"decimal": ",", "lineterminator": "\n"},
]


def test_only_canvass_grade_cells_change(course, canvas):
    grade(course, {A: 2.5, J: 0})
    blank = canvas.read_bytes()
    expected = blank.replace(b"section,,", b"section,2.50,", 1)
    expected = expected.replace(b'section,,\n"Li', b'section,0.00,\n"Li')
    assert filled(course, canvas)[0] == expected and canvas.read_bytes() == blank
    for dialect in SAVED_AS:
        canvas.write_bytes(resaved(blank, **dialect))
        assert filled(course, canvas)[0] == resaved(expected, **dialect)


def test_only_moodles_grade_cells_change_in_any_language(course, moodle):
    blank = expected = moodle.read_bytes()
    for score in (b"2.50", b"1.00", b"0.00"):
        expected = expected.replace(b"for grading,,", b"for grading,%s," % score, 1)
    assert filled(course, moodle)[0] == expected
    for dialect in SAVED_AS:
        moodle.write_bytes(resaved(in_german(blank), **dialect))
        assert filled(course, moodle)[0] == resaved(in_german(expected), **dialect)


def test_an_unmarked_total_is_held_back(course, canvas):
    grade(course, {A: 2, J: 3}, unmarked=[A])
    content, report = filled(course, canvas)
    assert grades_in(content, 5) == ["", "3.00", ""] and "--provisional" in report
    content, report = filled(course, canvas, provisional=True)
    assert grades_in(content, 5) == ["2.00", "3.00", ""] and "provisional, still to be" in report
    mark(course, A, 1)
    assert grades_in(filled(course, canvas)[0], 5) == ["3.00", "3.00", ""]


def test_a_sheet_with_nothing_to_fill_is_not_written(course, canvas):
    with pytest.raises(UserError, match=r"(?s)no grade to fill.*attngrade grade"):
        filled(course, canvas)
    assert not (course / "out.csv").exists()


def test_another_maximum_needs_a_choice(course, canvas):
    grade(course, {A: maximum(course) / 3})
    canvas_gradebook(canvas, [ADA], {LAB: 1000})
    with pytest.raises(UserError, match=r"out of 1000\. Add --scale"):
        filled(course, canvas)
    assert grades_in(filled(course, canvas, scale=True)[0], 5) == ["333.33"]
    assert grades_in(filled(course, canvas, scale=False)[0], 5) == [f"{maximum(course) / 3:.2f}"]
    canvas.write_bytes(canvas.read_bytes().replace(b"1000.00", b"1.000"))
    with pytest.raises(UserError, match=r"Line 3 .* '1\.000'"):
        filled(course, canvas, scale=True)


def test_columns_are_found_by_name_and_never_guessed(course, canvas):
    grade(course, {A: 2})
    titles = ["Masks quiz", "Lab 11: Masks", "Lab 1: Masks"]
    canvas_gradebook(canvas, [ADA], dict.fromkeys(titles, maximum(course)))
    assert b"section,,,2.00," in filled(course, canvas)[0]
    assert b"section,2.00,,," in filled(course, canvas, lab=LAB, column="masks quiz")[0]
    for wrong, message in [(titles[:2], "has no column"), (["1 Masks", titles[2]], "not clear")]:
        canvas_gradebook(canvas, [ADA], dict.fromkeys(wrong, maximum(course)))
        with pytest.raises(UserError, match=f"{message}.*--column"):
            filled(course, canvas)


def test_the_unmatched_are_listed_both_ways(course, canvas):
    grade(course, {A: 2, J: 3})
    namesake = SimulatedStudent("José", "Núñez", 999)
    canvas_gradebook(canvas, [ADA, namesake], {LAB: maximum(course)})
    content, report = filled(course, canvas)
    assert grades_in(content, 5) == ["2.00", ""]
    assert f"José Núñez ({namesake.email}): line 5" in report and f"{J}: has work here" in report


def test_what_the_sheet_held_is_kept_or_listed(course, canvas):
    grade(course, {A: 2, J: 3})
    content = canvas.read_bytes()
    for before in (b"EX", b"1", b"5"):
        content = content.replace(b"section,,", b"section,%s," % before, 1)
    canvas.write_bytes(content)
    content, report = filled(course, canvas)
    assert grades_in(content, 5) == ["EX", "3.00", "5"]
    assert all(text in report for text in ("is excused", "1 became 3.00", "sheet's 5 stays"))


def test_moodle_gets_only_grades_that_it_will_take(course, moodle):
    times = {JOSE: NOON, WEI: NOON + timedelta(days=1), OTHER_WEI: NOON, ADA: NOON}
    lines = moodle_worksheet(moodle, LAB, times, 2).read_bytes().split(b"\n")
    lines[3] = lines[3].replace(b"Yes", b"No")
    moodle.write_bytes(b"\n".join(lines))
    content, report = filled(course, moodle, scale=False)
    assert grades_in(content, 4) == ["2.00", "", "", ""]
    for text in ("2.5 was cut to 2", "newer submission", "Moodle locked", "shows a submission"):
        assert text in report


def test_another_assignments_worksheet_is_refused(course, moodle):
    moodle_worksheet(moodle, NEXT_LAB, {JOSE: NOON}, maximum(course))
    with pytest.raises(UserError, match="for one lab"):
        filled(course, moodle)
    with pytest.raises(UserError, match="is for another assignment"):
        filled(course, moodle, lab=LAB)


def test_a_damaged_sheet_is_refused_with_its_line(course, canvas):
    whole = canvas.read_bytes()
    for content, message in [
        (whole.replace(b",101,", b",1.01E+2,"), r"line 4 has the ID '1.01E\+2'"),
        (whole.replace(b",102,", b",101,"), "lines 4 and 5 are both"),
        (whole.replace(b'"Li, Wei"', b"Li, Wei"), "line 6"),
        (whole.decode().encode("utf-16"), "CSV UTF-8"),
        (b"a,b\n1,2\n", "neither a Canvas gradebook"),
        (b"", "neither a Canvas gradebook"),
    ]:
        canvas.write_bytes(content)
        with pytest.raises(UserError, match=message):
            filled(course, canvas)


@pytest.mark.parametrize(
    "text", ["1200", "1200,00", "1.200,0", "1,200.00", "1 200", "1,2E+03", "12e2"]
)
def test_numbers_as_spreadsheets_spell_them(text):
    assert read_number(text) == 1200


def test_a_translated_worksheet_with_two_maxima_is_refused(course, moodle):
    moodle.write_bytes(in_german(moodle.read_bytes()).replace(b".00,", b".50,", 1))
    with pytest.raises(UserError, match="same maximum in each row"):
        filled(course, moodle)


def test_only_an_earlier_output_is_overwritten(course, canvas, tmp_path):
    grade(course, {A: 2})
    before = canvas.read_bytes()
    (link := tmp_path / "link.csv").symlink_to(canvas)
    for output, into in [(canvas, canvas), (link, canvas), (canvas, None)]:
        with pytest.raises(UserError, match="--into"):
            export(course, output, into=into)
    with pytest.raises(UserError, match="is no CSV file"):
        export(course, course / "gradebook.db", force=True)
    (other := tmp_path / "other.csv").write_text("a,b")
    with pytest.raises(UserError, match="--force"):
        export(course, other, into=canvas)
    assert canvas.read_bytes() == before
    for output, into in [(tmp_path / "ours.csv", None), (tmp_path / "theirs.csv", canvas)] * 2:
        assert export(course, output, into=into).output.is_file()


def test_a_moodle_week_with_the_real_grader(course, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    configure(course, "c.LateSubmissionPlugin.penalty_method = 'zero'")
    set_due(course, NOON)
    times = {ADA: NOON, WEI: NOON + timedelta(minutes=1), JOSE: NOON}
    moodle_worksheet(tmp_path / "in.csv", LAB, times, maximum(course), due=NOON)
    moodle_download(tmp_path / "a.zip", LAB, work(ADA, WEI) | {JOSE: {"lab.pdf": b"%PDF"}})

    def run(command):
        return main([*command.split(), "--course", "class"])

    assert run(f"collect {LAB} a.zip --worksheet in.csv --timezone UTC") == 0
    assert run("grade --jobs 1 --unconfined") == 5
    for student in ("ada-quill", "wei-li"):
        mark(course, student, 1)
    assert run("export --into in.csv -o out.csv") == 0
    assert grades_in((tmp_path / "out.csv").read_bytes(), 4) == ["1.00", "", ""]
    report = capsys.readouterr().out
    assert "jose-nunez: not graded; there is no notebook, but lab.pdf" in report
    assert "wei-li: the late penalty is 0, and would be 1" in report
