"""Steps that a class's `nbgrader_config.py` adds to nbgrader's own."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from nbformat import NotebookNode, from_dict
from nbgrader.coursedir import CourseDirectory
from nbgrader.preprocessors import ClearHiddenTests, ClearMarkScheme, NbGraderPreprocessor
from nbgrader.utils import is_grade
from traitlets import List, Unicode

from attngrade.pages.outputs import inert_output, outputs_for_the_student
from attngrade.pages.student_text import make_inert
from attnlab.saved.parsing import parse_notebook

_POINTS = re.compile(r'((?:attnlab\.check|attngrade\.hidden\.grade)\("\w+", points=)[\d.]+')


class SyncPoints(NbGraderPreprocessor):  # type: ignore[misc]
    """Make a graded cell score out of the points in its metadata, which an instructor may change.

    nbgrader takes the cell's last number as it stands, so the two must agree.
    """

    def preprocess_cell(
        self, cell: NotebookNode, resources: Any, index: int
    ) -> tuple[NotebookNode, Any]:
        if is_grade(cell) and cell.cell_type == "code":
            cell.source = _POINTS.sub(rf"\g<1>{cell.metadata.nbgrader['points']}", cell.source)
        return cell, resources


class KeepTextAsText(NbGraderPreprocessor):  # type: ignore[misc]
    """Stop a student's HTML and scripts from running in the formgrader or in feedback."""

    # nbconvert's HTML exporter sets this on each step, and warns about any that lacks it.
    display_data_priority = List(Unicode()).tag(config=True)

    def preprocess(self, notebook: NotebookNode, resources: Any) -> tuple[NotebookNode, Any]:
        given = self._instructors_text(resources)
        for cell in notebook.cells:
            if cell.cell_type == "code":
                cell.outputs = [from_dict(inert_output(output)) for output in cell.outputs]
            elif cell.source not in given:
                make_inert(cell)
            else:
                cell.attachments = given[cell.source]
        return notebook, resources

    def _instructors_text(self, resources: Any) -> dict[str, Any]:
        """Each text cell of the source and the release, with its attachments."""
        named = resources.get("nbgrader", {})  # the formgrader has other names for these
        lab = named.get("assignment") or resources.get("assignment_id", "")
        name = named.get("notebook") or resources.get("notebook_id", "")
        layout, cells = CourseDirectory(config=self.config), []
        for step in (layout.source_directory, layout.release_directory):
            with suppress(OSError, ValueError):  # then all of the text is treated as a student's
                path = Path(layout.format_path(step, ".", lab), f"{name}.ipynb")
                cells += parse_notebook(path.read_bytes()).cells
        return {c.source: c.get("attachments", {}) for c in cells if c.cell_type != "code"}


class HideTestsAndGuides(KeepTextAsText):
    """Take hidden tests and marking guides out of a graded notebook, before it becomes feedback."""

    def preprocess(self, notebook: NotebookNode, resources: Any) -> tuple[NotebookNode, Any]:
        mark = ClearHiddenTests(config=self.config).begin_test_delimeter
        each_cells = outputs_for_the_student(notebook.cells, mark)
        for cell, outputs in zip(notebook.cells, each_cells, strict=True):
            if cell.cell_type == "code":
                cell.outputs = [from_dict(output) for output in outputs]
        for step in (ClearHiddenTests, ClearMarkScheme):
            own_settings = self.config[step.__name__] | {"enforce_metadata": False}
            notebook, resources = step(**own_settings).preprocess(notebook, resources)
        return super().preprocess(notebook, resources)
