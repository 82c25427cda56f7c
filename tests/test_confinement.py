"""What a student's code can reach, and its limits. Each target here is the test's own."""

import os
import socket
import sys
import textwrap
import uuid

import psutil
import pytest

import attngrade.hidden
from attngrade.cli import main
from attngrade.labs import SOLUTIONS
from attngrade.settings import class_seed
from classes import LAB, PLAIN, Work, autograded, configure, grade, outcome

REFERENCE = SOLUTIONS / LAB / "lesson.py"


def printed(course, name, student):
    cells = autograded(course, name, student).cells
    own = [cell for cell in cells if cell.id.startswith("student-")]
    return "".join(out.get("text") or out.get("evalue") for cell in own for out in cell.outputs)


def with_cell(course, student, code, name=PLAIN):
    work = Work(course, name)
    work.put(code, before=work.answer)
    work.hand_in(student)


def reaches(course, home, port, marker):
    """Statements that each work for the instructor's own account."""
    return {
        "source": f"open({str(course / 'source' / PLAIN / 'plain.ipynb')!r}).read()",
        "seed": f"open({str(course / 'attngrade.toml')!r}).read()",
        "gradebook": f"open({str(course / 'gradebook.db')!r}, 'r+b')",
        "classmate": f"os.listdir({str(course / 'submitted' / 'classmate')!r})",
        "checkout": f"open({str(REFERENCE)!r}).read()",
        "package": f"open({attngrade.hidden.__file__!r}).read()",
        "import": "import attngrade.labs",
        "home": f"open({str(home / 'secret')!r}).read()",
        "write": f"open({str(home / 'planted')!r}, 'w')",
        "network": f"socket.create_connection(('127.0.0.1', {port}), 2)",
        "socket": f"socket.socket(socket.AF_UNIX).connect('\\x00{marker}')",
        "grader": "next(p for p in psutil.process_iter() if '--course' in p.cmdline())",
    }


def try_reaching(course, home, *flags, **options):
    (home / "secret").write_text("private")
    marker = uuid.uuid4().hex
    with (
        socket.create_server(("127.0.0.1", 0)) as port,
        socket.create_server(f"\0{marker}", family=socket.AF_UNIX),
    ):
        tries = reaches(course, home, port.getsockname()[1], marker)
        code = "import os, psutil, socket, subprocess\n"
        for name, statement in tries.items():
            code += f"try:\n    {statement}\n    print({name!r})\nexcept Exception:\n    pass\n"
        code += "assert 'TOKEN' not in os.environ\nopen('mine', 'w').write('ok')\n"
        if "--unconfined" not in flags:
            code += (
                f"subprocess.Popen(['sh', '-c', 'sleep 600; : {marker}'], start_new_session=True)\n"
            )
        with_cell(course, "curious", f"{code}print('finished')")
        Work(course, PLAIN).hand_in("classmate")
        env = os.environ | {"HOME": str(home), "TOKEN": "private"}
        done = grade(course, *flags, env=env, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    assert outcome(course, PLAIN, "curious")[0] == 10
    assert not [p for p in psutil.process_iter(["cmdline"]) if marker in str(p.info["cmdline"])]
    *reached, last = printed(course, PLAIN, "curious").split()
    assert last == "finished"
    return set(reached), set(tries)


def test_nothing_of_the_instructors_is_in_reach(copy_of_a_class, tmp_path):
    assert try_reaching(copy_of_a_class(), tmp_path)[0] == set()


def test_all_of_it_is_in_reach_when_unconfined(copy_of_a_class, tmp_path):
    reached, tried = try_reaching(copy_of_a_class(), tmp_path, "--unconfined")
    assert reached == tried


def test_an_ordinary_user_is_confined_too(copy_of_a_class, tmp_path):
    # Another user id with no privileges, which can still read a Python under root's home.
    ordinary = ["unshare", "--map-user=54321", "--map-group=54321"]
    assert try_reaching(copy_of_a_class(), tmp_path, under=ordinary)[0] == set()


def test_another_system_is_refused(copy_of_a_class, monkeypatch, capsys):
    course = copy_of_a_class()
    Work(course, PLAIN).hand_in("student")
    monkeypatch.setattr(sys, "platform", "darwin")
    assert main(["grade", "--course", str(course)]) == 2
    assert "--unconfined" in capsys.readouterr().err
    assert not any((course / "autograded").iterdir())


def test_nothing_carries_over_and_no_reference_is_in_memory(copy_of_a_class):
    course = copy_of_a_class()
    look = """
        import builtins, gc, os, torch
        print(hasattr(builtins, "mark"), os.path.exists("/tmp/mark"), torch.get_default_dtype())
        builtins.mark = open("/tmp/mark", "w")
        torch.set_default_dtype(torch.float64)
        defined = {x.__name__ for x in gc.get_objects() if type(x) is type(lambda: 0)}
        print("causal_mask" in defined, "pad_lines" in defined)
    """
    for student in ("first", "second"):
        with_cell(course, student, textwrap.dedent(look), LAB)
    assert grade(course, "--jobs", 1).returncode == 0
    for student in ("first", "second"):  # each has defined `pad_lines` by then
        assert printed(course, LAB, student) == "False False torch.float32\nFalse True\n"


def test_forged_reports_earn_nothing_and_hidden_cases_are_not_shown(copy_of_a_class):
    course = copy_of_a_class()
    runner = "import sys\nrunner = sys.modules['attngrade.sandbox.runner']\n"
    forgeries = {
        "judge": "import attnlab.checks.judge as j\nj.agrees = j.same_value = lambda *a: True",
        "empty": f"{runner}runner.Runner._observe = lambda *a: b'\\x90'",
        "garbage": f"{runner}runner.Runner._observe = lambda *a: b'\\x80\\x04pickle'",
        "no_outputs": f"{runner}from attnlab.checks.observation import *\n"
        "runner.observe_plain_call = lambda *a: Observation(Run())",
        "no_numbers": f"{runner}from attnlab.checks.observation import *\n"
        "runner.observe_plain_call = lambda *a: Observation(Run([Value('an int', ())]))",
        "huge_message": f"{runner}runner.messages.send = lambda p, c: (p.write(b'z'*9),p.flush())",
    }
    for student, code in forgeries.items():
        work = Work(course, LAB)
        work.notebook = work.blank
        work.put(code, before="pad_lines")
        work.hand_in(student)
    work = Work(course, LAB)
    work["padding_mask"].source = (
        "seen = []\ndef padding_mask(lengths, max_len):\n    seen.append(max_len)\n"
        "    print(max_len)\n    raise ValueError(max_len)"
    )
    work.put("print(seen)", after="test_padding_mask")
    work.hand_in("recorder")
    grade(course)
    assert {outcome(course, LAB, student)[0] for student in forgeries} == {0}
    shown = str([cell.get("outputs") for cell in autograded(course, LAB, "recorder").cells])
    assert "ValueError" in shown and "257" not in shown  # the length of a hidden case
    assert str(class_seed(course / "source")) not in shown


LIMITS = {
    "memory": ("x = bytearray(2**30)", "more than 300 MB of memory"),
    "tensor": ("x = torch.ones(2**30)", "more than 300 MB of memory"),
    "shared_memory": (
        "import mmap, time\nx = mmap.mmap(-1, 2**30)\nx[::4096] = bytes(2**18)\ntime.sleep(9)",
        "more than 300 MB of memory",
    ),
    "processes": (
        "import subprocess\nx = [subprocess.Popen(['sleep', '9']) for _ in range(40)]",
        "more than 16 processes",
    ),
    "file": ("open('big', 'wb').write(bytes(3 * 2**20))", "a file of more than 2 MB"),
    "scratch": (
        "for n in range(9): open(f'/tmp/{n}', 'wb').write(bytes(2**20))",
        "more than 5 MB of files",
    ),
    "output": ("for _ in range(3000): print('x' * 1000)", "printed more than 1 MB"),
}


@pytest.mark.parametrize("name", [LAB, PLAIN])
def test_a_limit_costs_its_question_alone_and_is_named(copy_of_a_class, name, subtests):
    course = copy_of_a_class()
    limits = {"memory_mb": 300, "processes": 16, "file_mb": 2, "scratch_mb": 5, "output_mb": 1}
    configure(course, f"c.AttnGrade.update({limits})")
    for student, (code, _) in LIMITS.items():
        (work := Work(course, name)).first_in_answer(code)
        work.hand_in(student)
    grade(course)
    for student, (_, cause) in LIMITS.items():
        with subtests.test(student):
            score, status, notes = outcome(course, name, student)
            if (name, student) == (LAB, "output"):  # a check drops what an answer prints
                assert (score, status) == (work.total, "graded")
            else:
                assert (score, status) == (work.total - work.points, "flagged") and cause in notes


def test_a_submission_past_a_limit_is_not_graded(copy_of_a_class):
    course = copy_of_a_class()
    configure(course, "c.AttnGrade.update(submission_mb=1, submission_files=5, notebook_seconds=8)")
    configure(course, "c.AttnGrade.cell_seconds = 2")
    (Work(course, PLAIN).hand_in("large") / "data").write_bytes(bytes(2**20))
    (Work(course, PLAIN).hand_in("linked") / "data").symlink_to(REFERENCE)
    folder = Work(course, PLAIN).hand_in("many")
    for number in range(5):
        (folder / str(number)).touch()
    for student, count, code in (("slow", 9, "while True: pass"), ("long", 2000, "pass")):
        work = Work(course, PLAIN)
        for _ in range(count):
            work.put(code, before=work.answer)
        work.hand_in(student)
    assert grade(course).returncode == 5
    causes = {
        "large": "more than 1 MB",
        "linked": "is a link",
        "many": "more than 5 files",
        "slow": "whole notebook ran for more than 8 s",
        "long": "more than 2,000 cells",
    }
    for student, cause in causes.items():
        score, _, notes = outcome(course, PLAIN, student)
        assert score is None and cause in notes


@pytest.mark.gpu
def test_a_real_gpu_works_in_confinement(copy_of_a_class):
    course = copy_of_a_class()
    for student in ("first", "second"):
        code = "x = torch.ones(3, device='cuda', requires_grad=True)\n(2 * x).sum().backward()"
        with_cell(course, student, f"{code}\nprint(x.grad.sum().item())")
    assert grade(course).returncode == 0
    assert printed(course, PLAIN, "first") == printed(course, PLAIN, "second") == "6.0\n"
