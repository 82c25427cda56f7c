"""`attngrade grade` on a class over time, beside nbgrader's own tools."""

import os
import resource
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from datetime import datetime
from pathlib import Path

import nbformat
import nbgrader
import psutil
import pytest
from filelock import FileLock

from attngrade.simulation import simulated_notebook
from classes import LAB, PLAIN, Work, all_scores, configure, grade, gradebook, outcome, total
from helpers import cell, each_lab, run, save
from servers import jupyter_server


@pytest.fixture
def course(copy_of_a_class):
    return copy_of_a_class()


def hand_in_many(course, count, delay=0.0):
    """Each third student is wrong. Returns their totals."""
    for number in range(count):
        work = Work(course, PLAIN)
        work.put(f"import time\ntime.sleep({delay})", before=work.answer)
        if number % 3 == 0:
            work.answer_wrongly()
        work.hand_in(f"s{number}")
    return {f"s{number}": 10 if number % 3 else 7 for number in range(count)}


def totals(course):
    with gradebook(course) as book:
        return {each.student_id: each.score for each in book.find_assignment(PLAIN).submissions}


def wait_for_results(course, count, process):
    while len(list(course.glob(".attngrade/results/*/[!.]*.json"))) < count:
        assert process.poll() is None
        time.sleep(0.01)


@each_lab
def test_a_lab_gets_the_scores_that_stock_nbgrader_gives(course, lab):
    path = Path(lab.name, f"{lab.name}.ipynb")
    released = (course / "release" / path).read_text()
    for seed in range(2):
        save(simulated_notebook(released, lab, seed), course / "submitted" / f"s{seed}" / path)
    assert grade(course).returncode == 0
    ours = all_scores(course)
    run("nbgrader", "autograde", lab.name, "--force", cwd=course)
    assert all_scores(course) == ours and len({score for score, _ in ours.values()}) > 2


def test_nbgraders_example_class_gets_the_same_scores_from_both(tmp_path):
    guide = Path(nbgrader.__file__).parent / "docs" / "source" / "user_guide"
    stock = tmp_path / "stock"
    for part in ("source/ps1", "submitted"):
        shutil.copytree(guide / part, stock / part)
    run("nbgrader", "generate_assignment", "ps1", cwd=stock)
    ours = shutil.copytree(stock, tmp_path / "ours")
    run("nbgrader", "autograde", "ps1", cwd=stock)
    assert grade(ours).returncode in (0, 3)
    assert all_scores(ours) == all_scores(stock) != {}
    run("nbgrader", "generate_feedback", "ps1", cwd=ours)
    assert len(list(ours.glob("feedback/*/ps1/*.html"))) == 4


def test_only_what_changed_is_regraded_and_marks_are_kept(course):
    (work := Work(course, LAB)).answer_wrongly()
    work["blank_padding"].source = "A simulated answer."
    for student in ("better", "same", "worse"):
        (Work(course, LAB) if student == "worse" else work).hand_in(student)
    assert "3 graded" in grade(course).stdout

    with jupyter_server(["jupyter", "lab", "--allow-root"], cwd=course) as server:
        listed = server.get(f"formgrader/api/submitted_notebooks/{LAB}/{LAB}").json()
        notebook = next(each["id"] for each in listed if each["student"] == "better")
        assert "A simulated answer." in server.get(f"formgrader/submissions/{notebook}").text
        for kind, mark in (
            ("grade", {"manual_score": 1, "extra_credit": 0.5}),
            ("comment", {"manual_comment": "Nearly."}),
        ):
            rows = server.get(f"formgrader/api/{kind}s?submission_id={notebook}").json()
            row = next(row for row in rows if row["name"] == "blank_padding")
            server.put(f"formgrader/api/{kind}/{row['id']}", mark)
    assert total(course, LAB, "better") == 7.5
    assert "(3 unchanged)" in grade(course).stdout

    work.notebook.cells = [c for c in work.notebook.cells if not c.id.startswith("test_")]
    work.hand_in("worse")
    (work := Work(course, LAB))["blank_padding"].source = "A simulated answer."
    work.hand_in("better")
    done = grade(course)
    assert "(1 unchanged)" in done.stdout and done.returncode == 3
    assert [total(course, LAB, s) for s in ("better", "same", "worse")] == [9.5, 6, 6]
    assert "unchanged" not in grade(course, "--force").stdout
    with gradebook(course) as book:
        assert book.find_comment("blank_padding", LAB, LAB, "better").comment == "Nearly."
        assert book.find_submission(LAB, "better").score == 9.5


def test_changed_tests_are_regraded_once_they_are_generated(course):
    Work(course, PLAIN).hand_in("student")
    grade(course)
    path = course / "source" / PLAIN / f"{PLAIN}.ipynb"
    source = nbformat.read(path, as_version=4)
    cell(source, "test_double").source += "\nassert double(1) == 3"
    save(source, path)
    done = grade(course)
    assert done.returncode == 2 and "have changed" in done.stderr
    run("nbgrader", "generate_assignment", PLAIN, "--force", cwd=course)
    assert grade(course).returncode == 0
    assert total(course, PLAIN, "student") == 8


def test_a_broken_resubmission_keeps_the_earlier_scores_and_says_so(course):
    (work := Work(course, PLAIN)).hand_in("student")
    grade(course)
    (work.hand_in("student") / f"{PLAIN}.ipynb").write_text("{")
    done = grade(course)
    assert done.returncode == 5 and "still has the earlier scores" in done.stdout
    assert outcome(course, PLAIN, "student")[:2] == (10, "not graded")
    work.hand_in("student")
    assert grade(course).returncode == 0
    with gradebook(course) as book:
        assert not book.find_submission_notebook(PLAIN, PLAIN, "student").flagged


def test_late_work_goes_through_nbgraders_plugin(course):
    configure(course, "c.LateSubmissionPlugin.penalty_method = 'zero'")
    with gradebook(course) as book:
        book.update_or_create_assignment(PLAIN, duedate=datetime(2027, 2, 1, 12))
    for student, hour in (("early", 11), ("late", 13)):
        (Work(course, PLAIN).hand_in(student) / "timestamp.txt").write_text(f"2027-02-01 {hour}:00")
    assert "1 lost points for handing in after 2027-02-01 12:00 UTC" in grade(course).stdout
    with gradebook(course) as book:
        penalties = [
            book.find_submission(PLAIN, s).late_submission_penalty for s in ("early", "late")
        ]
        assert penalties == [0, 10]
        book.grant_extension(PLAIN, "late", hours=2)
    assert grade(course).stdout.endswith("(2 unchanged)\n")
    with gradebook(course) as book:
        assert book.find_submission(PLAIN, "late").late_submission_penalty == 0


def test_a_killed_grader_leaves_nothing_running_and_the_next_finishes(course):
    expected = hand_in_many(course, 30, delay=0.1)
    for count in (1, 12):
        grader = psutil.Popen(["attngrade", "grade"], cwd=course, stderr=subprocess.DEVNULL)
        wait_for_results(course, count, grader)
        family = grader.children(recursive=True)
        assert not grader.net_connections("inet")
        grader.kill()
        grader.wait()
        alive = psutil.wait_procs(family, timeout=10)[1]
        assert [each for each in alive if each.status() != psutil.STATUS_ZOMBIE] == []
        with closing(sqlite3.connect(course / "gradebook.db")) as database:
            assert database.execute("pragma integrity_check").fetchone() == ("ok",)
        assert totals(course).items() < expected.items()
    assert "unchanged" in grade(course).stdout
    assert totals(course) == expected


def test_a_gradebook_that_cannot_grow_stays_whole(course):
    expected = hand_in_many(course, 60)
    size = (course / "gradebook.db").stat().st_size + 8192
    done = grade(course, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, -1)))
    assert done.returncode == 2 and "What was saved is whole" in done.stderr
    assert totals(course).items() < expected.items()
    assert grade(course).returncode == 0
    assert totals(course) == expected


def test_a_full_disk_loses_nothing(course, tmp_path):
    expected = hand_in_many(course, 30)
    script = """
        mount -t tmpfs -o size=30m small "$2" && cp -r "$1" "$2/class" && cd "$2/class" || exit
        head -c 150000 /dev/zero > ../room; cat /dev/zero > ../filler; rm ../room
        attngrade grade; echo "first: $?"; rm ../filler
        attngrade grade; echo "second: $?"; cp gradebook.db "$1"
    """
    as_root = [] if os.geteuid() == 0 else ["--map-root-user"]
    output = run("unshare", "--mount", *as_root, "sh", "-c", script, "sh", course, tmp_path)
    assert "first: 2" in output and "What was saved is whole" in output and "second: 0" in output
    assert totals(course) == expected


def test_refusals_say_what_to_do(course, tmp_path):
    assert "Nothing to grade" in grade(course).stdout
    assert "It has: 01_masks" in grade(course, "01_mask").stderr
    assert "no gradebook" in grade(tmp_path).stderr and not list(tmp_path.iterdir())
    with FileLock(course / ".attngrade" / "lock"):
        done = grade(course)
    assert done.returncode == 2 and "Another attngrade command" in done.stderr
    configure(course, "c.AttnGrade.memory = 1")
    assert "memory_mb" in grade(course).stderr


def test_dask_is_needed_only_for_a_cluster(course, tmp_path):
    (tmp_path / "distributed.py").write_text("raise ImportError")
    env = os.environ | {"PYTHONPATH": str(tmp_path)}
    Work(course, PLAIN).hand_in("student")
    assert "[cluster]" in grade(course, "--scheduler", "tcp://127.0.0.1:0", env=env).stderr
    assert grade(course, env=env).returncode == 0


def test_a_cluster_that_loses_a_worker_gives_the_same_scores(course, tmp_path):
    distributed = pytest.importorskip("distributed")
    expected = hand_in_many(course, 24, delay=0.3)
    Work(course, LAB).hand_in("s0")
    with distributed.LocalCluster(
        n_workers=0, host="127.0.0.1", dashboard_address=None, scheduler_port=0, processes=True
    ) as cluster:
        address = cluster.scheduler_address
        # An empty folder is mounted over the class: the workers share no files with the grader.
        script = 'mount -t tmpfs none "$1" && shift && exec "$@"'
        as_root = [] if os.geteuid() == 0 else ["--map-root-user"]
        command = ["unshare", "--mount", *as_root, "sh", "-c", script, "sh", course, sys.executable]
        command += ["-m", "dask", "worker", address, "--host", "127.0.0.1", "--nthreads", "1"]
        command += ["--no-nanny", "--no-dashboard"]
        workers = [subprocess.Popen(command, cwd=tmp_path) for _ in range(2)]
        try:
            cluster.wait_for_workers(2, timeout=120)
            grader = subprocess.Popen(["attngrade", "grade", "--scheduler", address], cwd=course)
            wait_for_results(course, 8, grader)
            workers[0].kill()
            assert grader.wait(300) == 0
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()
    assert totals(course) == expected and total(course, LAB, "s0") == 8
