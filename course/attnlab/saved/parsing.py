"""A notebook from its bytes, whichever editor saved them."""

import json
import warnings

import nbformat
from nbformat import NotebookNode


def parse_notebook(content: bytes) -> NotebookNode:
    """Raises a ValueError that says what is wrong. Outputs and metadata need not be valid."""
    try:
        data = json.loads(content)
        major, minor = nbformat.reader.get_version(data)
        if "nbformat" not in data or major not in nbformat.versions:
            raise ValueError("it has no notebook format that we know")
        with warnings.catch_warnings(action="ignore"):
            notebook = nbformat.convert(
                nbformat.versions[major].to_notebook_json(data, minor=minor), 4
            )
        for cell in notebook.cells:
            if not all(isinstance(cell[name], str) for name in ("cell_type", "source")):
                raise ValueError("a cell is incomplete")
    except (AttributeError, KeyError, TypeError, RecursionError, nbformat.ValidationError) as error:
        raise ValueError(f"its structure is damaged: {error}") from error
    return notebook
