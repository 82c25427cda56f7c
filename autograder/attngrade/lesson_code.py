"""A lesson's own models and training loops, for benchmarks and tests to run."""

import ast
from types import SimpleNamespace

from attngrade.answers import run_source
from attngrade.labs import Lab, is_answer_cell


def lesson_code(lab: Lab) -> SimpleNamespace:
    """Everything that the solved lesson defines, with its `attnlab.ready` blocks left out."""
    namespace = lab.answers()
    code_cells = [cell for cell in lab.lesson.cells if cell.cell_type == "code"]
    for cell in code_cells[1:]:  # `answers` has run the set-up cell's imports
        if not is_answer_cell(cell):
            kept = [node for node in ast.parse(cell.source).body if not _is_demonstration(node)]
            run_source("\n".join(map(ast.unparse, kept)), namespace)
    return SimpleNamespace(**namespace)


def _is_demonstration(node: ast.stmt) -> bool:
    return isinstance(node, ast.If) and ast.unparse(node.test).startswith("attnlab.ready(")
