"""Write the solution notebooks for nbval: `python tests/solution_notebooks.py FOLDER`.

A check reports a failure without raising one, so each notebook gets a last cell that asserts.
"""

import shutil
import sys
from pathlib import Path

import nbformat

from attngrade.labs import all_labs
from attngrade.notebooks import write_lab

LAST_CELL = """\
import runpy

for _exercise in {exercises}:
    assert attngrade.hidden.grade(_exercise, points=1) == 1, _exercise
for _path in {expectations}:
    runpy.run_path(_path)["verify"](globals())
"""

if __name__ == "__main__":
    folder = Path(sys.argv[1])
    for lab in all_labs():
        shutil.rmtree(folder / lab.name, ignore_errors=True)
        path = write_lab(lab, folder)
        notebook = nbformat.read(path, as_version=4)
        expectations = [str(path) for path in lab.folder.glob("expected.py")]
        source = LAST_CELL.format(exercises=list(lab.exercises), expectations=expectations)
        notebook.cells.append(nbformat.v4.new_code_cell(source))
        nbformat.write(notebook, path)
