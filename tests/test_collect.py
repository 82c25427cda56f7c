"""`attngrade collect`. Every student here is simulated."""

import re
import shutil
import stat
import subprocess
import sys
from datetime import datetime
from zipfile import ZipInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from attngrade.cli import main
from attngrade.lms import archives, storing
from attngrade.lms.collect import collect
from attngrade.lms.people import Person, Source
from attngrade.lms.roster import Roster
from attngrade.lms.simulated import (
    SimulatedStudent,
    canvas_download,
    canvas_gradebook,
    moodle_download,
    moodle_worksheet,
    write_zip,
)
from attngrade.lms.times import wall_clock
from attngrade.lms.unpacking import _under_safe_names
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
    files_in,
    gradebook,
    notebook,
    set_due,
    work,
    zipped,
)

# ruff: noqa: F811
NOON = datetime(2027, 3, 1, 12, 0)


@pytest.fixture
def download(tmp_path):
    return tmp_path / "download.zip"


@pytest.fixture
def sheet(tmp_path):
    return tmp_path / "sheet.csv"


def submitted(course):
    return files_in(course / "submitted")


def outcomes(collection):
    return {each.student: each.outcome.value for each in collection.students}


def said(collection):
    return "\n".join(collection.lines())


def students(course):
    with gradebook(course) as book:
        return {s.id: (s.first_name, s.last_name, s.email, s.lms_user_id) for s in book.students}


def folder_of(tmp_path, files):
    for name, content in files.items():
        (path := tmp_path / "folder" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    return tmp_path / "folder"


def refused(course, match, *arguments, **options):
    before = files_in(course)
    with pytest.raises(UserError, match=match):
        collect(course, *arguments, **options)
    assert files_in(course) == before


def test_canvas_names_in_any_script(course, download):
    others = [SimulatedStudent("薇", "李", 7), SimulatedStudent("प्रिया", "शर्मा", 8)]
    handed_in = work(ADA, JOSE, *others) | {WEI: {"my_lab (1).ipynb": notebook()}}
    collection = collect(course, LAB, canvas_download(download, handed_in, late=[JOSE]))
    assert set(outcomes(collection)) == {
        *("quillada-101", "nunezjose-102", "liwei-103", "liwei-7", "srmapriya-8")
    }
    assert submitted(course)[f"nunezjose-102/{LAB}/{NOTEBOOK}"] == notebook("102")
    assert submitted(course)[f"liwei-103/{LAB}/my_lab (1).ipynb"] == notebook()
    assert students(course)["nunezjose-102"] == (None, "núñezjosé", None, "102")


def test_a_canvas_student_keeps_their_id_under_a_new_name(course, download, sheet):
    collect(course, LAB, canvas_download(download, work(ADA, JOSE)))
    married = SimulatedStudent("Ada", "Marsh", ADA.number)
    canvas_download(download, work(married, lab=NEXT_LAB))
    canvas_gradebook(sheet, [married, JOSE, WEI], {LAB: 10})
    assert outcomes(collect(course, NEXT_LAB, download, worksheet=sheet)) == {"quillada-101": "new"}
    assert students(course)["nunezjose-102"] == ("José", "Núñez", JOSE.email, "102")
    assert students(course)["liwei-103"] == ("Wei", "Li", WEI.email, "103")


def test_canvas_logins_find_the_students_that_the_gradebook_has(course, download, sheet):
    with gradebook(course) as book:
        book.add_student("aq7", first_name="A.", email=ADA.email.upper(), lms_user_id="lti-abc")
    canvas_gradebook(sheet, [ADA], {LAB: 10})
    collect(course, LAB, canvas_download(download, work(ADA)), worksheet=sheet)
    assert students(course) == {"aq7": ("A.", None, ADA.email.upper(), "lti-abc")}


def test_anonymous_canvas_ids_that_differ_in_case_stay_apart(course, download):
    names = ["anon_aB3xY_55_lab.ipynb", "LATE_anon_Ab3Xy_56_lab.ipynb"]
    collection = collect(course, LAB, write_zip(download, {n: notebook(n) for n in names}))
    assert set(outcomes(collection)) == {"anonymous-ab3xy", "anonymous-ab3xy-2"}
    assert "1 student handed in late" in said(collection)


def test_two_canvas_downloads_in_one_folder_give_the_last_attempt(course, tmp_path):
    files = {"quillada_101_5_a.ipynb": notebook("1"), "quillada_LATE_101_9_b.ipynb": notebook("2")}
    collection = collect(course, LAB, folder_of(tmp_path, files | {"notes.txt": b""}))
    assert submitted(course) == {f"quillada-101/{LAB}/b.ipynb": notebook("2")}
    assert "left quillada_101_5_a.ipynb: it is from an earlier attempt" in said(collection)
    assert "notes.txt: it is not named as Canvas" in said(collection)


@pytest.mark.parametrize("separator", ["/", "_/", "_"])
def test_moodle_students_are_the_same_in_each_lab(course, download, separator):
    for lab in (LAB, NEXT_LAB):
        collect(
            course, lab, moodle_download(download, lab, work(JOSE, lab=lab), separator=separator)
        )
    assert set(submitted(course)) == {f"jose-nunez/{lab}/{lab}.ipynb" for lab in (LAB, NEXT_LAB)}
    assert students(course) == {"jose-nunez": ("José", "Núñez", None, None)}


def test_namesakes_need_the_worksheet_and_then_stay_apart(course, download, sheet):
    moodle_download(download, LAB, work(WEI, OTHER_WEI))
    refused(course, r"(?s)Wei Li.*Add --worksheet", LAB, download)
    moodle_worksheet(sheet, LAB, {WEI: NOON, OTHER_WEI: NOON}, 10)
    collect(course, LAB, download, worksheet=sheet)

    moodle_download(download, NEXT_LAB, work(OTHER_WEI, lab=NEXT_LAB))
    refused(course, "wei-li-s103 or wei-li-s104", NEXT_LAB, download)
    refused(course, "another assignment", NEXT_LAB, download, worksheet=sheet)
    moodle_worksheet(sheet, NEXT_LAB, {WEI: None, OTHER_WEI: NOON}, 10)
    assert outcomes(collect(course, NEXT_LAB, download, worksheet=sheet)) == {"wei-li-s104": "new"}
    assert submitted(course)[f"wei-li-s104/{LAB}/{NOTEBOOK}"] == notebook("104")


def test_a_namesake_who_turns_up_later_is_not_guessed_at(course, download, sheet, tmp_path):
    first = moodle_download(tmp_path / "first.zip", LAB, work(WEI))
    collect(course, LAB, first)
    refused(course, "--worksheet", LAB, moodle_download(download, LAB, work(OTHER_WEI)))
    moodle_download(download, NEXT_LAB, work(OTHER_WEI, lab=NEXT_LAB))
    moodle_worksheet(sheet, NEXT_LAB, {WEI: None, OTHER_WEI: NOON}, 10)
    refused(course, "earlier lab again", NEXT_LAB, download, worksheet=sheet)

    earlier = moodle_worksheet(tmp_path / "first.csv", LAB, {WEI: NOON, OTHER_WEI: None}, 10)
    assert outcomes(collect(course, LAB, first, worksheet=earlier)) == {"wei-li": "unchanged"}
    assert outcomes(collect(course, NEXT_LAB, download, worksheet=sheet)) == {"wei-li-s104": "new"}


def test_namesakes_in_a_worksheet_without_emails_stay_apart(course, download, sheet):
    for lab in (LAB, NEXT_LAB):
        moodle_worksheet(sheet, lab, {WEI: NOON, OTHER_WEI: NOON}, 10)
        sheet.write_bytes(re.sub(rb"s\d+@example.edu", b"", sheet.read_bytes()))
        moodle_download(download, lab, work(WEI, OTHER_WEI, lab=lab))
        assert said(collect(course, lab, download, worksheet=sheet)).count("this lab alone") == 2
    assert len(students(course)) == 4


def test_names_that_transliterate_alike_stay_apart(course, download):
    one, other = SimulatedStudent("伟", "李", 1), SimulatedStudent("薇", "李", 2)
    collect(course, LAB, moodle_download(download, LAB, work(one)))
    collect(course, NEXT_LAB, moodle_download(download, NEXT_LAB, work(other, lab=NEXT_LAB)))
    assert {name: row[0] for name, row in students(course).items()} == {
        "wei-li": "伟",
        "wei-li-2": "薇",
    }


@given(st.lists(st.text(min_size=1, max_size=80), max_size=6), st.sampled_from(Source))
def test_ids_are_plain_and_distinct(names, source):
    roster = Roster({}, ())
    people = [Person(source, "7", name) for name in names * 2]
    ids = [roster.add(person, is_name_shared=False).id for person in people]
    assert len({each.casefold() for each in ids}) == len(people)
    assert all(re.fullmatch(r"[a-z0-9][A-Za-z0-9_.-]{0,127}", each) for each in ids)


def test_a_plain_folder(course, tmp_path):
    files = {
        "Week 3/ada_01_masks.ipynb": notebook("ada"),
        "Week 3/ada_01_masks (1).ipynb": notebook("again"),
        "Week 3/Copy of 01_masks - Jose\u0301 Nu\u0301n\u0303ez.ipynb": notebook("jose"),
        "Week 3/wei/01_masks/final.ipynb": notebook("wei"),
        "Week 3/wei/01_masks/.ipynb_checkpoints/final-checkpoint.ipynb": b"",
        "Week 3/omar.zip": zipped({"lab/x.ipynb": notebook("omar"), "__MACOSX/lab/._x.ipynb": b""}),
        "Week 3/01_masks.ipynb": notebook(),
        "Week 3/README.txt": b"",
        ".DS_Store": b"",
    }
    report = said(collect(course, LAB, folder_of(tmp_path, files)))
    assert set(submitted(course)) == {
        f"ada/{LAB}/ada_01_masks.ipynb",
        f"ada/{LAB}/ada_01_masks (1).ipynb",
        f"jose-nunez/{LAB}/Copy of 01_masks - José Núñez.ipynb",
        f"wei/{LAB}/final.ipynb",
        f"omar/{LAB}/x.ipynb",
    }
    assert "01_masks.ipynb: its name does not say whose it is" in report
    assert report.count("one person's attempts") == 1
    assert "README.txt: it is not a notebook" in report
    assert ".DS_Store, .ipynb_checkpoints, __MACOSX" in report


@pytest.mark.parametrize("pattern", ["{}_2027_1_lab.ipynb", "{}/week_3_1_lab.ipynb"])
def test_numbers_in_plain_names_are_not_canvas_ids(course, tmp_path, pattern):
    files = {pattern.format(name): notebook(name) for name in ("ada", "wei")}
    assert len(collect(course, LAB, folder_of(tmp_path, files)).students) == 2


def test_nbgraders_own_layout_keeps_its_times(course, tmp_path):
    files = {
        f"submitted/ada/{LAB}/{NOTEBOOK}": notebook(),
        f"submitted/ada/{LAB}/timestamp.txt": b"2027-03-01 12:00:00 UTC",
        f"submitted/wei/{NEXT_LAB}/x.ipynb": notebook(lab=NEXT_LAB),
    }
    assert "is for another lab" in said(collect(course, LAB, folder_of(tmp_path, files)))
    assert submitted(course) == {
        name.removeprefix("submitted/"): files[name] for name in files if "ada" in name
    }


def test_zips_inside_zips(course, download, tmp_path):
    data = zipped({"digits.csv": b"1"})
    inner = zipped({"a/b/lab.ipynb": notebook(), "a/b/earlier.py": b"x", "a/b/data.zip": data})
    canvas_download(download, {ADA: {"work.zip": zipped({"again.zip": inner})}})
    collect(course, LAB, write_zip(tmp_path / "outer.zip", {"all.zip": download.read_bytes()}))
    assert files_in(course / "submitted/quillada-101" / LAB) == {
        "lab.ipynb": notebook(),
        "earlier.py": b"x",
        "data.zip": data,
    }


def test_utf8_names_in_a_zip_that_does_not_say_so(course, download):
    download.write_bytes(zipped({"JosXX.ipynb": notebook()}).replace(b"JosXX", "José".encode()))
    collect(course, LAB, download)
    assert students(course) == {"jose": (None, "José", None, None)}
    download.write_bytes(zipped({"JosX.ipynb": notebook()}).replace(b"JosX", b"Jos\x82"))
    refused(course, "not in UTF-8", LAB, download)


@given(
    st.lists(
        st.lists(
            st.text(min_size=1) | st.sampled_from(["a", "A", ".. ", "é" * 200]),
            min_size=1,
            max_size=3,
        )
    )
)
def test_any_names_become_safe_and_distinct(paths):
    named = _under_safe_names([(tuple(parts), b"%d" % at) for at, parts in enumerate(paths)])
    assert len({name.casefold() for name in named}) == len(set(named.values())) == len(paths)
    parts = [part for name in named for part in name.split("/")]
    assert all(part not in ("", ".", "..") and len(part.encode()) < 255 for part in parts)
    assert not any(other.startswith(f"{name}/") for name in named for other in named)


def test_work_without_this_labs_notebook_is_taken_with_the_cause(course, download):
    handed_in = work(ADA) | work(WEI, lab=NEXT_LAB) | {JOSE: {"lab.pdf": b"%PDF"}}
    report = said(collect(course, LAB, canvas_download(download, handed_in)))
    assert "cannot be graded: there is no notebook, but lab.pdf" in report
    assert "cannot be graded: 02_attention.ipynb is not a notebook of this assignment" in report
    assert len(submitted(course)) == 3


def test_another_labs_download_replaces_nothing(course, download):
    collect(course, LAB, canvas_download(download, work(ADA, JOSE)))
    canvas_download(download, work(ADA, JOSE, lab=NEXT_LAB), attempt=2)
    refused(course, "no notebook of 01_masks", LAB, download)
    assert set(outcomes(collect(course, LAB, download, force=True)).values()) == {"replaced"}


def test_the_same_download_again_changes_nothing(course, download):
    collect(course, LAB, canvas_download(download, work(ADA, JOSE), late=[ADA]))
    (course / "submitted/quillada-101" / LAB / "timestamp.txt").write_text("2027-03-02 09:00")
    (course / "submitted/nunezjose-102" / LAB / "emailed.ipynb").write_bytes(notebook())
    before = files_in(course)
    assert set(outcomes(collect(course, LAB, download)).values()) == {"unchanged"}
    assert files_in(course) == before


@pytest.mark.parametrize("lms", ["canvas", "moodle"])
@pytest.mark.parametrize("has_seen_first", [True, False])
def test_newer_work_wins_and_earlier_work_is_kept(course, tmp_path, lms, has_seen_first):
    def attempt(number):
        path, files = tmp_path / f"{number}.zip", work(ADA, mark=f" {number}")
        if lms == "canvas":
            return canvas_download(path, files, attempt=number)
        return moodle_download(path, LAB, files, downloaded=datetime(2027, 3, number))

    if has_seen_first:
        collect(course, LAB, attempt(1))
    collect(course, LAB, attempt(2))
    collection = collect(course, LAB, attempt(1))
    assert list(outcomes(collection).values()) == ["left"] and "--force" in said(collection)
    assert list(submitted(course).values()) == [notebook("101 2")]

    collect(course, LAB, attempt(1), force=True)
    assert list(submitted(course).values()) == [notebook("101 1")]
    kept = sorted(files_in(course / ".attngrade/earlier").values())
    assert kept == [notebook("101 1")] * has_seen_first + [notebook("101 2")]


def test_a_folder_that_was_put_there_by_hand_is_kept(course, download):
    (folder := course / "submitted/ada-quill" / LAB).mkdir(parents=True)
    (folder / NOTEBOOK).write_bytes(notebook("by hand"))
    collection = collect(course, LAB, moodle_download(download, LAB, work(ADA)))
    assert outcomes(collection) == {"ada-quill": "replaced"}
    assert files_in(course / ".attngrade/earlier") == {
        f"{LAB}/ada-quill/1/{NOTEBOOK}": notebook("by hand")
    }


def test_a_late_mark_gets_a_time_only_from_the_instructor(course, download):
    forged = {ADA: {NOTEBOOK: notebook(), "timestamp.txt": b"2020-01-01 00:00:00 UTC"}}
    canvas_download(download, forged | work(JOSE), late=[ADA])
    late = {"late_at": datetime(2027, 3, 2, 9, 0), "timezone": "America/Chicago"}
    refused(course, "has no due date", LAB, download, **late)
    set_due(course, NOON)
    report = said(collect(course, LAB, download))
    assert "late, at an unknown time" in report and "--late-at" in report
    assert not list(course.rglob("timestamp.txt"))

    collect(course, LAB, download, **late)
    stamps = {name: text for name, text in submitted(course).items() if "timestamp" in name}
    assert stamps == {f"quillada-101/{LAB}/timestamp.txt": b"2027-03-02 15:00:00 UTC"}

    collect(course, LAB, canvas_download(download, forged))  # given an extension in Canvas
    assert not list(course.rglob("timestamp.txt"))


def test_moodles_times_need_their_zone(course, download, sheet):
    set_due(course, NOON)
    moodle_download(download, LAB, work(ADA))
    moodle_worksheet(sheet, LAB, {ADA: datetime(2027, 3, 1, 13, 30)}, 10, due=NOON)
    stamp = course / "submitted/ada-quill" / LAB / "timestamp.txt"
    assert "--timezone" in said(collect(course, LAB, download, worksheet=sheet))
    assert not stamp.exists()
    collect(course, LAB, download, worksheet=sheet, timezone="UTC")
    report = said(collect(course, LAB, download, worksheet=sheet, timezone="Europe/Berlin"))
    assert "handed in 0:30:00 after the due date" in report
    collect(course, LAB, download)
    assert stamp.read_text() == "2027-03-01 12:30:00 UTC"

    sheet.write_bytes(sheet.read_bytes().replace(b"Monday, 1 March 2027,", b"1/3/2027"))
    refused(course, "Line 2.*two days", LAB, download, worksheet=sheet, timezone="UTC")
    refused(course, "no time zone Berlin", LAB, download, worksheet=sheet, timezone="Berlin")


def test_an_old_download_does_not_take_a_newer_worksheets_time(course, download, sheet):
    set_due(course, NOON)
    moodle_download(download, LAB, work(ADA))
    stamp = course / "submitted/ada-quill" / LAB / "timestamp.txt"
    for hour, force, kept in [(11, False, 11), (14, False, 11), (14, True, 14)]:
        moodle_worksheet(sheet, LAB, {ADA: NOON.replace(hour=hour)}, 10, due=NOON)
        report = said(collect(course, LAB, download, worksheet=sheet, timezone="UTC", force=force))
        assert stamp.read_text() == f"2027-03-01 {kept}:00:00 UTC"
        assert ("which this download lacks" in report) == (hour != kept)


def test_resubmitting_does_not_make_late_work_punctual(course, download, sheet):
    set_due(course, NOON)
    moodle_worksheet(sheet, LAB, {ADA: NOON.replace(hour=14), WEI: NOON}, 10, due=NOON)
    moodle_download(download, LAB, work(ADA, WEI))
    collect(course, LAB, download, worksheet=sheet, timezone="UTC")
    collect(course, LAB, moodle_download(download, LAB, work(ADA, WEI, mark="again")))
    stamps = {name: text for name, text in submitted(course).items() if "timestamp" in name}
    assert stamps == {f"ada-quill/{LAB}/timestamp.txt": b"2027-03-01 14:00:00 UTC"}


@pytest.mark.parametrize(
    "text",
    [
        "Tuesday, 2 March 2027, 5:05 PM",
        "Tuesday, March 2, 2027, 5:05 PM",
        "Dienstag, 2. März 2027, 17:05",
        "mardi 2 mars 2027, 17:05",
        "martes, 2 de marzo de 2027, 17:05",
        "2027年 03月 2日(火曜日) 17:05",
        "2027-03-02 17:05",
    ],
)
def test_times_in_moodles_languages(text):
    assert wall_clock(text) == datetime(2027, 3, 2, 17, 5)


@pytest.mark.parametrize("name", ["../x.ipynb", "/x.ipynb", "a/../../x", "..\\x", "C:\\x.ipynb"])
def test_a_path_that_leaves_the_folder_is_refused(course, download, name):
    write_zip(download, {"ada.ipynb": notebook(), name: b""})
    refused(course, "leaves the folder", LAB, download)


def test_one_students_bad_zip_stops_nobody_else(course, download):
    configure(course, "c.AttnGrade.submission_mb = 1")
    link = ZipInfo("lab.ipynb")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    deep = notebook()
    for name in ["lab.ipynb", *["in.zip"] * 4]:
        deep = zipped({name: deep})
    zips = {
        "leaves the folder": zipped({"../lab.ipynb": notebook()}),
        "is a link": zipped({link: "../source"}),
        "may hold 1 MB": zipped({"lab.ipynb": bytes(2**21)}),
        "cut short": zipped({"lab.ipynb": notebook()})[:-30],
        "only 3 deep": deep,
    }
    handed_in = {
        SimulatedStudent("A", "B", n): {"a.zip": z} for n, z in enumerate(zips.values(), 1)
    }
    collect(course, LAB, canvas_download(download, handed_in | work(ADA, JOSE)))
    files = submitted(course)
    for number, cause in enumerate(zips, 1):
        assert cause in files.pop(f"ba-{number}/{LAB}/not-collected.txt").decode()
    assert sorted(files.values()) == [notebook("101"), notebook("102")]


def test_a_link_in_a_folder_is_not_followed(course, tmp_path):
    folder = folder_of(tmp_path, {"ada/lab.ipynb": notebook(), "wei/lab.ipynb": notebook()})
    (folder / "ada/answers").symlink_to(course / "source")
    assert "left answers: it is a link" in said(collect(course, LAB, folder))
    assert len(submitted(course)) == 2


def test_a_download_past_the_limits_is_refused(course, download, monkeypatch):
    canvas_download(download, work(ADA, JOSE))
    monkeypatch.setattr("attngrade.lms.collect.MOST_GIGABYTES", 0)
    refused(course, "more than 0 GB. Collect it in parts", LAB, download)
    monkeypatch.setattr(archives, "MOST_FILES", 1)
    refused(course, "more than 1 files", LAB, download)
    monkeypatch.setattr(archives, "MOST_GIGABYTES", 0)
    refused(course, "more than 0 GB. Download it again", LAB, download)


@pytest.mark.parametrize("failing_move", [1, 2, 3])
def test_a_failure_leaves_the_class_as_it_was(course, download, monkeypatch, failing_move):
    collect(course, LAB, canvas_download(download, work(ADA)))
    moves, move = [], shutil.move

    def failing(source, target):
        moves.append(source)
        if len(moves) == failing_move:
            raise OSError("No space left on device")
        move(source, target)

    monkeypatch.setattr(storing.shutil, "move", failing)
    canvas_download(download, work(ADA, JOSE, mark="new"), attempt=2)
    refused(course, "Nothing was collected: No space", LAB, download)
    assert [path.name for path in (course / "submitted").iterdir()] == ["quillada-101"]


def test_a_closed_roster_takes_only_its_students(course, download):
    configure(course, "c.Autograde.create_student = False")
    with gradebook(course) as book:
        book.add_student("aq7", first_name="Ada", last_name="Quill")
    collection = collect(course, LAB, canvas_download(download, work(ADA, JOSE)))
    assert outcomes(collection) == {"aq7": "new"} and "create_student is off" in said(collection)


def test_errors_say_what_to_do(course, download, tmp_path, capsys):
    write_zip(download, {"__MACOSX/._a": b""})
    (tmp_path / "cut.zip").write_bytes(download.read_bytes()[:20])
    for lab, path, message in [
        (LAB, download, "nothing to collect"),
        (LAB, tmp_path / "cut.zip", "cut short"),
        (LAB, tmp_path / "none.zip", "There is no"),
        (LAB, tmp_path, "holds the class itself"),
        ("masks", download, "It has: 01_masks"),
    ]:
        assert main(["collect", lab, str(path), "--course", str(course)]) == 2
        assert message in capsys.readouterr().err


def test_paths_are_the_users_and_torch_stays_out(course, download, tmp_path):
    canvas_download(download, work(ADA) | {JOSE: {"\x1b[2Jlösung.pdf": b""}})
    script = f"""
import sys
sys.stdout.reconfigure(encoding="ascii")
from attngrade.cli import main
assert main(["collect", "{LAB}", "download.zip", "--course", "class"]) == 0
assert main(["export", "-o", "grades.csv", "--course", "class"]) == 0
assert "torch" not in sys.modules
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
    assert b"2 students from Canvas: 2 new" in done.stdout and b"\x1b" not in done.stdout
    assert (tmp_path / "grades.csv").is_file()
