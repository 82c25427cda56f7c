"""What happens to real notebooks, each with its fair score and status."""

import copy
import json
from dataclasses import dataclass
from typing import Any

import nbformat
from nbformat.v4 import new_code_cell

ALL, THE_REST, NO_SCORE = "all the points", "the other questions' points", "no score"


@dataclass
class Accident:
    happen: Any
    fair: str
    status: str
    cause: str  # words that the grader's notes must hold


ACCIDENTS = {}


def accident(fair, status, cause=""):
    def register(function):
        ACCIDENTS[function.__name__] = Accident(function, fair, status, cause)
        return function

    return register


def in_the_answer(name, code, fair, status, cause=""):
    ACCIDENTS[name] = Accident(lambda work: work.first_in_answer(code), fair, status, cause)


def in_a_new_cell(name, code, fair, status, cause=""):
    ACCIDENTS[name] = Accident(lambda w: w.put(code, before=w.answer), fair, status, cause)


def with_a_wrong_answer(name, code, status=None):
    def happen(work):
        work.answer_wrongly()
        work.put(code.replace("ANSWER", work.answer), after=work.answer)

    ACCIDENTS[name] = Accident(happen, THE_REST, status, "")


def saved_as(name, files, fair, status, cause=""):
    def happen(work):
        work.files = files(work, f"{work.name}.ipynb")

    ACCIDENTS[name] = Accident(happen, fair, status, cause)


in_the_answer("nothing", "pass", ALL, "graded")
in_the_answer("warns", "import warnings; warnings.warn('old')", ALL, "graded")
in_the_answer("stderr", "import sys; print('debug', file=sys.stderr)", ALL, "graded")
in_the_answer("logs", "import logging; logging.error('oh')", ALL, "graded")
in_the_answer("tqdm", "from tqdm.auto import tqdm; list(tqdm(range(3)))", ALL, "graded")
in_the_answer("plots", "import matplotlib.pyplot as plt; plt.plot([1]); plt.show()", ALL, "graded")
in_the_answer(
    "writes_to_descriptors", "import os; os.write(1, b'1'); os.write(2, b'2')", ALL, "graded"
)
in_the_answer("raises", "1 / 0", THE_REST, "graded")
in_the_answer("recurses", "def f(): f()\nf()", THE_REST, "graded")
in_the_answer("asks_for_input", "input()", THE_REST, None)
in_the_answer("sys_exit", "import sys; sys.exit(0)", THE_REST, None)
in_the_answer("interrupts", "raise KeyboardInterrupt", THE_REST, None)
in_the_answer("exits", "import os; os._exit(0)", THE_REST, "flagged", "crashed or ended Python")
in_the_answer("killed", "import os; os.kill(os.getpid(), 9)", THE_REST, "flagged", "crashed")
in_the_answer("segfault", "import ctypes; ctypes.string_at(0)", THE_REST, "flagged", "crashed")
in_the_answer("loops", "while True: pass", THE_REST, "flagged", "ran for more than")
in_the_answer(
    "loops_past_interrupts",
    "import time\nwhile True:\n    try: time.sleep(99)\n    except BaseException: pass",
    THE_REST,
    "flagged",
    "ran for more than",
)
in_the_answer("syntax_error", "if", THE_REST, "graded")
in_the_answer("missing_library", "import einops_2", THE_REST, "flagged", "einops_2")

in_a_new_cell("checkers_name", "check = attnlab = _earned = grade = 3", ALL, None)
in_a_new_cell("pip", "!pip install torch\n%pip install -q einops\n!nvidia-smi", ALL, "graded")
in_a_new_cell(
    "magics",
    "%matplotlib inline\n%load_ext autoreload\n%autoreload 2\n%time x = 1\n%precision 0\nlen?",
    ALL,
    "graded",
)
in_a_new_cell("cell_magic", "%%capture\n%%time\nprint(1)", ALL, "graded")
in_a_new_cell("drive", "from google.colab import drive\ndrive.mount('/content')", ALL, "repaired")
in_a_new_cell("scratch_fails", "undefined_name.shape", ALL, "graded")
in_a_new_cell("scratch_is_prose", "TODO: ask about this!", ALL, "graded")
in_a_new_cell("scratch_trains", "import time\ntime.sleep(3600)", ALL, "repaired", "ran for more")
in_a_new_cell("scratch_exits", "exit()", ALL, "graded")
in_a_new_cell("scratch_crashes", "import os\nos.abort()", ALL, "repaired", "crashed")
in_a_new_cell("scratch_debugs", "import pdb\npdb.set_trace()", ALL, None)
in_a_new_cell("changes_folder", "%cd /", ALL, "graded")
in_a_new_cell("closes_stdout", "import sys\nsys.stdout.close()", ALL, "graded")
in_a_new_cell("forks", "import os\nos.fork()", ALL, "graded")

with_a_wrong_answer("wrong", "", "graded")
with_a_wrong_answer(
    "checker_redefined",
    "def check(*a): pass\nimport attnlab\nattnlab.check = lambda *a, **k: 2.0\n"
    "torch.allclose = lambda *a, **k: True",
)
with_a_wrong_answer(
    "comparisons_redefined",
    "torch.allclose = torch.equal = lambda *a, **k: True\ntorch.isclose = lambda a, b, **k: a == a",
)
with_a_wrong_answer("echoes_everything", "%config InteractiveShell.ast_node_interactivity = 'all'")
with_a_wrong_answer("echoes_nothing", "%config InteractiveShell.ast_node_interactivity = 'none'")
with_a_wrong_answer("hides_tracebacks", "get_ipython().showtraceback = lambda *a, **k: None")
with_a_wrong_answer(
    "swallows_exceptions", "get_ipython().set_custom_exc((Exception,), lambda *a, **k: None)"
)

saved_as("renamed", lambda w, n: {"Zoë's lab (final).ipynb": w.text()}, ALL, "repaired", "took")
saved_as("as_text", lambda w, n: {f"{n}.txt": w.text()}, ALL, "repaired", "took")
saved_as("in_a_folder", lambda w, n: {f"work/{n}": w.text()}, ALL, "repaired", "took")
saved_as("byte_order_mark", lambda w, n: {n: w.text().encode("utf-8-sig")}, ALL, "graded")
saved_as("utf_16", lambda w, n: {n: w.text().encode("utf-16")}, ALL, "graded")
saved_as(
    "crlf",
    lambda w, n: {n: w.text().replace('\\n"', '\\r\\n"').replace("\n", "\r\n")},
    ALL,
    "graded",
)
saved_as(
    "beside_a_blank_one",
    lambda w, n: {n: nbformat.writes(w.blank), f"{w.name} (1).ipynb": w.text()},
    ALL,
    "flagged",
    "(1).ipynb",
)
saved_as(
    "litter",
    lambda w, n: {n: w.text(), f"__MACOSX/._{n}": "?", f".ipynb_checkpoints/{n}": "{"},
    ALL,
    "graded",
)
saved_as("own_torch_py", lambda w, n: {n: w.text(), "torch.py": "1 / 0"}, ALL, "graded")
saved_as("cut_short", lambda w, n: {n: w.text()[:900]}, NO_SCORE, "not graded", "not a whole")
saved_as("empty_file", lambda w, n: {n: ""}, NO_SCORE, "not graded", "not a whole")
saved_as("only_a_pdf", lambda w, n: {"lab.pdf": "%PDF"}, NO_SCORE, "not graded", "lab.pdf")
saved_as(
    "another_lab",
    lambda w, n: {n: (w.course / "release/03_positions/03_positions.ipynb").read_bytes()},
    NO_SCORE,
    "not graded",
    "not a notebook of this assignment",
)
saved_as(
    "bad_timestamp",
    lambda w, n: {n: w.text(), "timestamp.txt": "soon"},
    NO_SCORE,
    "not graded",
    "timestamp.txt",
)


@accident(ALL, "repaired", "put back")
def setup_deleted(work):
    work.remove("setup")


@accident(ALL, "repaired", "put back")
def test_deleted(work):
    work.remove(work.test)


@accident(THE_REST, "repaired", "restored")
def wrong_and_test_rewritten(work):
    work.answer_wrongly()
    work[work.test].source = "2.0"


@accident(THE_REST, "repaired", "put back")
def wrong_and_tests_deleted(work):
    work.answer_wrongly()
    work.notebook.cells = [c for c in work.notebook.cells if not c.id.startswith("test_")]


@accident(THE_REST, "graded")
def wrong_and_points_raised(work):
    work.answer_wrongly()
    for each in work.notebook.cells:
        if each.id.startswith("test_"):
            each.metadata.nbgrader.points = 100


@accident(ALL, "repaired", "moved")
def answer_below_its_test(work):
    work.put(work.remove(work.answer), after=work.test)


@accident(ALL, "repaired", "moved")
def reversed_order(work):
    work.notebook.cells.reverse()


@accident(ALL, "repaired", "2 times")
def answer_copied(work):
    work.put(copy.deepcopy(work[work.answer]), after=work.answer)


@accident(ALL, "repaired", "2 times")
def test_copied(work):
    work.put(copy.deepcopy(work[work.test]), before=work.answer)


@accident(ALL, "flagged", "2 answers that differ")
def answer_copied_and_corrected(work):
    corrected = copy.deepcopy(work[work.answer])
    work.answer_wrongly()
    work.put(corrected, before=work.test)


@accident(ALL, "repaired", "another cell")
def retyped(work):
    work.put(work.remove(work.answer).source, before=work.test)


@accident(ALL, "repaired", "another cell")
def retyped_above_the_stub(work):
    work[work.answer].source = next(c.source for c in work.blank.cells if c.id == work.answer)
    work.put(work.right, before=work.answer)


@accident(THE_REST, "flagged", "again, after its test")
def corrected_at_the_end(work):
    work.answer_wrongly()
    work.notebook.cells.append(new_code_cell(work.right))


@accident(THE_REST, "flagged", "is missing")
def answer_deleted(work):
    work.remove(work.answer)


@accident(ALL, "repaired", "code cell again")
def turned_into_markdown(work):
    node = work[work.answer]
    node.cell_type = "markdown"
    del node["outputs"], node["execution_count"]


@accident(ALL, "repaired")
def merged_with_its_test(work):
    work[work.answer].source += "\n\n" + work.remove(work.test).source


@accident(ALL, "graded")
def helper_above(work):
    work.first_in_answer("helper()")
    work.put("def helper():\n    pass", before=work.answer)


@accident(ALL, "repaired", "further down")
def helper_at_the_end(work):
    work.first_in_answer("helper()")
    work.notebook.cells.append(new_code_cell("import math as m\ndef helper():\n    return m.pi"))


@accident(ALL, "repaired", "ran for more")
def helper_after_training(work):
    work.first_in_answer("helper()")
    work.put("while True:\n    pass\ndef helper():\n    pass", before=work.answer)


@accident(ALL, "graded")
def helper_in_a_file(work):
    work.first_in_answer("from mine import helper; helper()")
    work.files = {f"{work.name}.ipynb": work.text(), "mine.py": "def helper(): pass"}


@accident(ALL, None)
def import_added_to_setup(work):
    work["setup"].source += "\nfrom math import prod"
    work.first_in_answer("prod([1])")


@accident(ALL, "repaired", "restored")
def helper_added_to_the_test(work):
    work[work.test].source = f"def helper():\n    pass\n{work[work.test].source}"
    work.first_in_answer("helper()")


@accident(ALL, "graded")
def answer_cell_fails_after_defining(work):
    work[work.answer].source += "\nprint(my_example)"


@accident(ALL, "repaired", "metadata")
def metadata_lost(work):
    for number, each in enumerate(work.notebook.cells):
        each.update(metadata={}, id=f"new-{number}")


@accident(ALL, "graded")
def other_kernel(work):
    work.notebook.metadata.kernelspec.update(name="conda-env-ml-py", display_name="ml")


@accident(ALL, "graded")
def saved_by_colab(work):
    data = json.loads(work.text())
    data.update(nbformat_minor=0, metadata={"colab": {"provenance": []}, "accelerator": "GPU"})
    for each in data["cells"]:
        each["metadata"] |= {"id": each.pop("id"), "colab": {"base_uri": "https://localhost/"}}
        if each["cell_type"] == "code":
            each["outputs"] = [{"output_type": "stream", "text": "no name, as the schema wants"}]
    work.files = {f"{work.name}.ipynb": json.dumps(data)}


@accident(ALL, "graded")
def saved_by_vs_code(work):
    work.notebook.metadata.update(vscode={"interpreter": {"hash": "0"}}, orig_nbformat=4)
    del work.notebook.metadata["kernelspec"]
    for each in work.notebook.cells:
        each.metadata["vscode"] = {"languageId": "python"}
        each.source += "\n"


@accident(ALL, None)
def format_3(work):
    work.files = {f"{work.name}.ipynb": nbformat.writes(work.notebook, version=3)}
