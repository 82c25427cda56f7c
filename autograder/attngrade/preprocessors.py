"""Steps that a class's `nbgrader_config.py` adds to nbgrader's own."""

import re
from typing import Any

from nbformat import NotebookNode
from nbgrader.preprocessors import ClearHiddenTests, ClearMarkScheme, NbGraderPreprocessor
from nbgrader.utils import is_grade
from traitlets import List, Unicode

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


class HideTestsAndGuides(NbGraderPreprocessor):  # type: ignore[misc]
    """Take hidden tests and marking guides out of a graded notebook, before it becomes feedback."""

    # nbconvert's HTML exporter sets this on each step, and warns about any that lacks it.
    display_data_priority = List(Unicode()).tag(config=True)

    def preprocess(self, notebook: NotebookNode, resources: Any) -> tuple[NotebookNode, Any]:
        for step in (ClearHiddenTests, ClearMarkScheme):
            own_settings = self.config[step.__name__] | {"enforce_metadata": False}
            notebook, resources = step(**own_settings).preprocess(notebook, resources)
        return notebook, resources
