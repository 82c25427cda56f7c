"""Reading a lab from its folder under `solutions/`."""

import ast
import runpy
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import jupytext
from nbformat import NotebookNode

from attngrade.answers import defined_name, run_source, solution_body, used_imports, with_body
from attngrade.exercise import Exercise
from attnlab.checks.contract import Contract
from attnlab.paths import ROOT, lab_folders

SOLUTIONS = ROOT / "solutions"
EARLIER_MODULE = "earlier"


@dataclass(frozen=True)
class Lab:
    folder: Path

    @property
    def name(self) -> str:
        return self.folder.name

    @cached_property
    def lesson(self) -> NotebookNode:
        return jupytext.read(self.folder / "lesson.py", fmt="py:percent")

    @cached_property
    def answer_cells(self) -> dict[str, str]:
        """Each exercise's cell, with its solution markers, in the lesson's order."""
        return {
            cell.metadata.nbgrader["grade_id"]: cell.source
            for cell in self.lesson.cells
            if is_answer_cell(cell)
        }

    @cached_property
    def exercises(self) -> dict[str, Exercise]:
        return {
            name: runpy.run_path(str(self.folder / "exercises" / f"{name}.py"))["EXERCISE"]
            for name in self.answer_cells
        }

    @cached_property
    def imports(self) -> list[ast.Import | ast.ImportFrom]:
        """The import statements of the set-up cell, which is the first code cell."""
        setup = next(cell for cell in self.lesson.cells if cell.cell_type == "code")
        statements = ast.parse(setup.source).body
        return [node for node in statements if isinstance(node, ast.Import | ast.ImportFrom)]

    @property
    def earlier_labs(self) -> list["Lab"]:
        return [lab for lab in all_labs() if lab.name < self.name]

    @property
    def builds_on_earlier_labs(self) -> bool:
        return any(map(_imports_earlier, self.imports))

    def contract(self, exercise: str) -> Contract:
        spec = self.exercises[exercise]
        return Contract(
            id=exercise,
            lab=self.name,
            position=list(self.answer_cells).index(exercise),
            name=defined_name(self.answer_cells[exercise]),
            outputs=spec.outputs,
            needs=list(spec.needs),
            pictured=spec.pictured,
            takes_device=spec.takes_device,
            from_scratch=spec.from_scratch,
        )

    def reference(self, exercise: str) -> str:
        """The reference answer without its markers."""
        cell = self.answer_cells[exercise]
        return with_body(cell, solution_body(cell))

    def answers(self, **replaced: str) -> dict[str, Any]:
        """A new namespace as in a solved notebook, with other text for the exercises named."""
        namespace = run_source(self._prelude, {"__name__": self.name})
        for exercise in self.answer_cells:
            run_source(replaced.get(exercise) or self.reference(exercise), namespace)
        return namespace

    def reference_code(self, exercises: list[str]) -> str:
        """Text that defines these references, and no other answer of this lab."""
        return "\n\n".join([self._prelude, *map(self.reference, exercises)])

    @cached_property
    def references(self) -> Mapping[str, Any]:
        """One solved namespace, shared by all who only read it."""
        return self.answers()

    @cached_property
    def _prelude(self) -> str:
        imports = [ast.unparse(node) for node in self.imports if not _imports_earlier(node)]
        return "\n".join([*imports, reference_module(self.earlier_labs)])


def is_answer_cell(cell: NotebookNode) -> bool:
    marks = cell.metadata.get("nbgrader", {})
    return cell.cell_type == "code" and marks.get("solution", False)


def reference_module(labs: list[Lab]) -> str:
    """The text of a module that holds these labs' reference answers."""
    code = "\n\n\n".join(lab.reference(name) for lab in labs for name in lab.answer_cells)
    imports = [node for lab in labs for node in lab.imports if not _imports_earlier(node)]
    return "\n".join(used_imports(imports, code)) + f"\n\n\n{code}\n"


@cache
def all_labs() -> list[Lab]:
    return [Lab(folder) for folder in lab_folders(SOLUTIONS)]


def lab_of(exercise: str) -> Lab:
    for lab in all_labs():
        if (lab.folder / "exercises" / f"{exercise}.py").exists():
            return lab
    raise ValueError(f"There is no exercise {exercise!r}.")


def _imports_earlier(node: ast.Import | ast.ImportFrom) -> bool:
    return isinstance(node, ast.ImportFrom) and node.module == EARLIER_MODULE
