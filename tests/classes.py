"""Class folders for the grader's tests: lab 01, and a small assignment for plain nbgrader."""

import copy
import html
import re
import shutil
import subprocess
import textwrap

import nbformat
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook
from nbgrader.api import Gradebook, MissingEntry

from attngrade.grading.results import Results
from attngrade.labs import all_labs
from helpers import cell, released, run, save, solved

LAB, PLAIN = "01_masks", "plain"
WRITTEN = next(c.id for c in released(all_labs()[0]).cells if c.source == "YOUR ANSWER HERE")
MISTAKE = all_labs()[0].exercises["causal_mask"].mistakes[0]
_SOLUTIONS = {
    "double": "def double(x):\n    return 2 * x",
    "softmax": "def softmax(x):\n    return x.exp() / x.exp().sum()",
    "mean": "def mean(x):\n    return x.sum() / len(x)",
}
_TESTS = {
    "double": (2, "check(double(torch.ones(2)), torch.full((2,), 2.0))"),
    "softmax": (
        3,
        "x = torch.arange(3.0)\nassert torch.allclose(softmax(x), x.softmax(0))\n"
        "### BEGIN HIDDEN TESTS\ncheck(softmax(-x), (-x).softmax(0))\n### END HIDDEN TESTS",
    ),
    "mean": (5, "torch.manual_seed(0)\n2.5 * sum(bool(mean(torch.ones(n)) == 1) for n in (1, 2))"),
}
_SETUP = "import torch\n\n\ndef check(a, b):\n    assert torch.allclose(a, b)"


def marked(node, grade_id, **marks):
    unmarked = {"grade": False, "solution": False, "locked": False, "task": False}
    node.metadata["nbgrader"] = unmarked | marks | {"schema_version": 3, "grade_id": grade_id}
    node.id = grade_id
    return node


def add_plain_assignment(course):
    cells = [
        new_markdown_cell("# Three questions"),
        marked(new_code_cell(_SETUP), "setup", locked=True),
    ]
    for name, solution in _SOLUTIONS.items():
        head, body = solution.split("\n")
        source = f"{head}\n    ### BEGIN SOLUTION\n{body}\n    ### END SOLUTION"
        points, test = _TESTS[name]
        cells += [
            new_markdown_cell(f"Write `{name}`."),
            marked(new_code_cell(source), name, solution=True),
            marked(new_code_cell(test), f"test_{name}", grade=True, locked=True, points=points),
        ]
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    notebook = new_notebook(cells=cells, metadata=nbformat.from_dict({"kernelspec": kernel}))
    save(notebook, course / "source" / PLAIN / f"{PLAIN}.ipynb")
    run("nbgrader", "generate_assignment", PLAIN, cwd=course)


class Work:
    """A solved notebook to spoil. `answer` names a cell, and its function, that no other needs."""

    def __init__(self, course, name):
        self.course, self.name = course, name
        self.blank = nbformat.read(course / "release" / name / f"{name}.ipynb", as_version=4)
        self.notebook = copy.deepcopy(self.blank)
        self.answer, self.points, self.total = (
            ("softmax", 3, 10) if name == PLAIN else ("downsampling_factor", 2, 8)
        )
        self.test = f"test_{self.answer}"
        answers = (
            _SOLUTIONS
            if name == PLAIN
            else {
                c.id: c.source
                for c in solved(all_labs()[0]).cells
                if c.id in all_labs()[0].answer_cells
            }
        )
        for grade_id, source in answers.items():
            self[grade_id].source = source
        self.right = self[self.answer].source
        self.files = None

    def __getitem__(self, grade_id):
        return cell(self.notebook, grade_id)

    def remove(self, grade_id):
        return self.notebook.cells.pop(self.notebook.cells.index(self[grade_id]))

    def put(self, node, *, before=None, after=None):
        at = self.notebook.cells.index(self[before or after]) + bool(after)
        self.notebook.cells.insert(at, new_code_cell(node) if isinstance(node, str) else node)

    def first_in_answer(self, code):
        head, _, body = self[self.answer].source.partition("\n")
        self[self.answer].source = f"{head}\n{textwrap.indent(code, '    ')}\n{body}"

    def answer_wrongly(self):
        self.first_in_answer("return -torch.ones(3)")

    def text(self):
        return nbformat.v4.writes(self.notebook)

    def hand_in(self, student):
        folder = self.course / "submitted" / student / self.name
        shutil.rmtree(folder, ignore_errors=True)
        for name, content in (self.files or {f"{self.name}.ipynb": self.text()}).items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return folder


def configure(course, *lines):
    with (course / "nbgrader_config.py").open("a") as config:
        print("", *lines, sep="\n", file=config)


def grade(course, *arguments, under=(), **options):
    command = [*under, "attngrade", "grade", "--course", str(course), *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=900, **options)
    assert "Traceback" not in done.stderr, done.stderr
    return done


def gradebook(course):
    return Gradebook(f"sqlite:///{course / 'gradebook.db'}")


def total(course, name, student):
    """None if the gradebook has no such submission."""
    with gradebook(course) as book:
        try:
            return book.find_submission(name, student).score
        except MissingEntry:
            return None


def outcome(course, name, student):
    """The total, the status, and the notes as one text."""
    result = Results(course, name).load(student)
    notes = "; ".join(note.text for note in result.notes)
    return total(course, name, student), result.status.value, notes


def all_scores(course):
    with gradebook(course) as book:
        return {
            (submission.student_id, submission.name, notebook.name, grade.name): (
                grade.auto_score,
                grade.needs_manual_grade,
            )
            for assignment in book.assignments
            for submission in assignment.submissions
            for notebook in submission.notebooks
            for grade in notebook.grades
        }


def feedback(course, student, lab=LAB):
    return (course / "feedback" / student / lab / f"{lab}.html").read_text(encoding="utf-8")


def words(page):
    text = re.sub(r"<style.*?</style>|<[^>]*>", " ", page, flags=re.S)
    return " ".join(html.unescape(text).split())


def autograded(course, name, student):
    path = course / "autograded" / student / name / f"{name}.ipynb"
    return nbformat.read(path, as_version=4)
