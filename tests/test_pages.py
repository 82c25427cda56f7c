"""Feedback, the report and the formgrader: what they say, and what they must never show or run."""

import base64
import html
import io
import re
from html.parser import HTMLParser

import nbformat
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nbconvert.filters import markdown2html_mistune
from nbformat.v4 import new_code_cell, new_markdown_cell, new_raw_cell
from PIL import Image

from attngrade.cli import main
from attngrade.labs import all_labs
from attngrade.pages.student_text import make_inert, markdown_html
from attngrade.settings import class_seed
from classes import LAB, MISTAKE, PLAIN, WRITTEN, Work, feedback, grade, gradebook, marked, words
from helpers import edited, mistaken, run, save
from servers import jupyter_server
from test_course_files import leaks

pytest_plugins = ["browser"]

MASKS = all_labs()[0]
SCRIPT = "<script>window.ran = 1</script><img src=x onerror='window.ran = 1'>"
_TRIPLE = "def triple(x):\n    ### BEGIN SOLUTION\n    return 3 * x\n    ### END SOLUTION"
_HIDDEN = "### BEGIN HIDDEN TESTS\nassert triple(424242) == 1272726, 'psst'\n### END HIDDEN TESTS"
_SPY = """\
import linecache
seen = []
def triple(x):
    print(x)
    seen.append((x, list(linecache.cache.values())[-1]))
    return 0"""


def attngrade(course, *arguments):
    return main([*arguments, "--course", str(course)])


def hostile(course):
    work = Work(course, LAB)
    work[WRITTEN].source = f"Mine: {SCRIPT} [link](javascript:window.ran=1) and $a<b$"
    work["padding_mask"].source = edited(
        "padding_mask", {"positions = ": "print(lengths.tolist())\n    positions = 1 + "}
    )
    work["causal_mask"].source = f"def causal_mask(*a, **k):\n    raise ValueError({SCRIPT!r})"
    work["triple"].source = _SPY
    shown = f"from IPython.display import *\ndisplay(HTML({SCRIPT!r}), Javascript('ran = 1'))"
    work.put(shown, after="setup")
    work.notebook.cells += [
        new_markdown_cell(SCRIPT),
        new_raw_cell(SCRIPT),
        new_code_cell("print(seen)\nraise ValueError(seen)"),
    ]
    return work


@pytest.fixture(scope="module")
def course(copy_of_a_class):
    """Lab 01 with an ordinary question added, graded by both graders."""
    course = copy_of_a_class()
    path = course / "source" / LAB / f"{LAB}.ipynb"
    source = nbformat.read(path, as_version=4)
    source.cells += [
        marked(new_code_cell(_TRIPLE), "triple", solution=True),
        marked(new_code_cell(_HIDDEN), "test_triple", grade=True, locked=True, points=1),
    ]
    save(source, path)
    assert attngrade(course, "release", LAB) == 0
    for student in ("first", "second", "third"):
        work = Work(course, LAB)
        work["triple"].source = "def triple(x):\n    return x + x + x"
        work[WRITTEN].source = "Because of *padding*."
        if student != "third":
            work["causal_mask"].source = mistaken("causal_mask", MISTAKE.name)
        if student == "second":
            work.remove("test_pad_lines")
        work.hand_in(student)
    work.files = {f"{LAB}.ipynb": work.text()[:999]}
    work.hand_in("cut")
    work = hostile(course)
    work.files = {"<img src=x onerror=ran=1>.ipynb": work.text()}
    work.hand_in("ours")
    Work(course, PLAIN).hand_in("elsewhere")
    grade(course)
    hostile(course).hand_in("stock")
    run("nbgrader", "autograde", LAB, "--student=stock", cwd=course)
    with gradebook(course) as book:
        book.find_comment(WRITTEN, LAB, LAB, "first").manual_comment = f"Well put. {SCRIPT}"
        mark = book.find_grade(WRITTEN, LAB, LAB, "first")
        mark.manual_score, mark.needs_manual_grade = 1.5, False
        book.find_submission_notebook(LAB, LAB, "third").flagged = True
        book.find_student("second").last_name = SCRIPT
        book.db.commit()
    assert attngrade(course, "feedback") == attngrade(course, "report", LAB) == 0
    return course


def assert_keeps_secrets(page, course):
    text = html.unescape(re.sub(r"base64,[\w+/=\n]+", "", page))
    seed = class_seed(course / "source")
    found = re.findall(rf"424242|1272726|psst|\b257\]|HIDDEN|attngrade|Marking guide|{seed}", text)
    assert found == []


def test_feedback_has_points_diagnosis_picture_repairs_and_comments(course):
    page = feedback(course, "first")
    assert "9.5 of 13 points" in words(page) and "so far" not in page
    assert "causal_mask 0 of 1" in words(page) and "triple 1 of 1" in words(page)
    assert MISTAKE.message.replace("`", "")[:30] in words(page)
    assert "<em>padding</em>" in page and f"Well put. {SCRIPT}" in words(page)
    (picture,) = re.findall('src="data:image/png;base64,([^"]+)"', page)
    assert Image.open(io.BytesIO(base64.b64decode(picture))).width > 300
    second = words(feedback(course, "second"))
    assert "8 of 13 points so far" in second and f"{WRITTEN} not marked yet" in second
    assert "the missing cell test_pad_lines is put back" in second
    assert "flag" not in words(feedback(course, "third"))
    assert "10 of 10 points" in words(feedback(course, "elsewhere", PLAIN))


def test_work_that_is_not_graded_gets_its_cause_and_no_score(course):
    page = words(feedback(course, "cut"))
    assert "This is not a zero" in page and "not a whole notebook" in page
    assert "points" not in page
    assert not (course / "feedback" / "elsewhere" / LAB).exists()


@pytest.mark.parametrize("student", ["ours", "stock"])
def test_feedback_keeps_hidden_tests_secret(course, student):
    page = feedback(course, student)
    assert "A test failed." in page and "padding_mask, with the hidden tests: 0 of 1" in page
    assert_keeps_secrets(page, course)
    handed_in = next((course / "submitted" / student / LAB).iterdir())
    theirs = "\n".join(each.source for each in nbformat.read(handed_in, as_version=4).cells)
    assert leaks(MASKS, words(page)) <= leaks(MASKS, theirs)


@pytest.mark.parametrize("student", ["ours", "stock"])
def test_stock_feedback_keeps_hidden_tests_secret_and_runs_no_script(course, student, tmp_path):
    elsewhere = f"--CourseDirectory.feedback_directory={tmp_path}"
    run("nbgrader", "generate_feedback", LAB, f"--student={student}", elsewhere, cwd=course)
    page = (tmp_path / student / LAB / f"{LAB}.html").read_text(encoding="utf-8")
    assert "A test failed." in page and "<summary>Hint" in page
    assert_keeps_secrets(page, course)
    assert "<script>window.ran" not in page and "<img src=x" not in page


def test_the_report_counts_mistakes_and_leaves_out_what_has_no_score(course):
    page = words((course / "reports" / f"{LAB}.html").read_text(encoding="utf-8"))
    assert "2 graded, 2 repaired, 1 flagged, 1 not graded, 1 not submitted." in page
    assert re.search(rf"2 \(40%\) causal_mask : {MISTAKE.name} .*? Who first, second", page)
    assert "causal_mask 20% 0.2 of 1 2 with no known mistake ours, stock" in page
    assert f"{WRITTEN}: 4 answers to mark" in page
    assert "not graded cut" in page and "flagged third flagged in the formgrader" in page


def test_no_script_of_a_students_runs_in_any_page(course, page, blocked):
    def assert_is_text(address):
        page.goto(address)
        assert page.evaluate("window.ran") is None
        assert page.locator("[onerror], a[href*='window.ran']").count() == 0
        assert SCRIPT in page.locator("body").text_content()

    for student in ("ours", "stock", "first"):
        assert_is_text((course / "feedback" / student / LAB / f"{LAB}.html").as_uri())
    assert_is_text((course / "reports" / f"{LAB}.html").as_uri())
    assert blocked == []
    with jupyter_server(["jupyter", "lab", "--allow-root"], cwd=course) as server:
        for each in server.get(f"formgrader/api/submitted_notebooks/{LAB}/{LAB}").json():
            if each["student"] in ("ours", "stock"):
                address = f"{server.info['url']}formgrader/submissions/{each['id']}/"
                assert_is_text(f"{address}?token={server.info['token']}")
                assert page.locator("summary", has_text="Hint").count() > 5
    blocked.clear()  # the formgrader's own page asks for MathJax


def test_a_class_without_work_is_told_what_to_do(copy_of_a_class, capsys):
    empty = copy_of_a_class()
    assert attngrade(empty, "feedback") == attngrade(empty, "report", LAB) == 2
    assert capsys.readouterr().err.count("Run `attngrade collect`") == 2


class _Tags(HTMLParser):
    def handle_starttag(self, tag, attributes):
        assert tag not in ("script", "iframe", "svg", "style")
        for name, value in attributes:
            assert not name.startswith("on")
            assert name not in ("href", "src") or value.startswith(("https:", "#", "data:image/"))


_PIECES = [
    *("<script>", "</script>", "<svg onload=a>", "<iframe>", "<", ">", "&lt;", "</div>", '"'),
    *("[a]", "(javascript:a)", "(a.html)", "(https://example.org)", ": javascript:a", "!"),
    *("`", "```", "mermaid", "$", "$$", "\\begin{align}", "\\end{align}", "\\", "\n", "\n\n", "# "),
]


@given(st.lists(st.lists(st.sampled_from(_PIECES), max_size=12).map("".join), min_size=20))
def test_no_markdown_becomes_active(texts):
    for text in texts:
        for kind in ("markdown", "raw"):
            make_inert(cell := {"cell_type": kind, "source": text, "metadata": {}})
            once = cell["source"]
            make_inert(cell)
            assert cell["source"] == once
            _Tags().feed(markdown2html_mistune(once))
        _Tags().feed(markdown_html(text, {}))


def test_a_students_formulas_and_pictures_survive():
    pictures = {"my plot.png": {"image/png": "AAAA"}}
    page = markdown_html("$a_1 * b_2 * c < d$ ![plot](attachment:my%20plot.png)", pictures)
    assert "$a_1 * b_2 * c &lt; d$" in page and 'src="data:image/png;base64,AAAA"' in page
