"""Giving a plain test the tools that its author meant, if a student's code has replaced them.

This undoes accidents and easy tricks. It cannot stop a student who attacks the interpreter.
"""

import ast
import re
import sys
from types import ModuleType
from typing import Any

_COMPARERS = re.compile(r"allclose|isclose|equal|assert_")
_LIBRARIES = ("math", "numpy", "numpy.testing", "torch", "torch.testing")


class Checkers(ast.NodeTransformer):
    def __init__(self, namespace: dict[str, Any]) -> None:
        self.namespace = namespace
        self.given: dict[str, Any] = {}
        self.restored: list[str] = []
        self.attributes: dict[tuple[ModuleType, str], Any] = {}

    def before_student_cell(self) -> None:
        if not self.attributes:
            for module in filter(None, map(sys.modules.get, _LIBRARIES)):
                for name in filter(_COMPARERS.search, vars(module)):
                    self.attributes[module, name] = vars(module)[name]

    def after_instructor_cell(self, before: dict[str, Any]) -> None:
        """Note the functions, classes and modules that the cell has bound."""
        for name, value in self.namespace.items():
            if before.get(name) is not value:
                self.given.pop(name, None)
                if not name.startswith("_") and (callable(value) or isinstance(value, ModuleType)):
                    self.given[name] = value

    def restore_libraries(self) -> None:
        for (module, name), value in self.attributes.items():
            if vars(module).get(name) is not value:
                setattr(module, name, value)
                self.restored.append(f"{module.__name__}.{name}")

    def visit_Module(self, node: ast.Module) -> ast.Module:
        """Point the test at a copy under another name. The student's code keeps its own."""
        names = [each for each in ast.walk(node) if isinstance(each, ast.Name)]
        own = {each.id for each in names if not isinstance(each.ctx, ast.Load)}
        own |= {each.arg for each in ast.walk(node) if isinstance(each, ast.arg)}
        for each in ast.walk(node):
            if isinstance(each, ast.FunctionDef | ast.ClassDef | ast.alias):
                own.add(getattr(each, "asname", None) or each.name)
        for each in names:
            given = self.given.get(each.id)
            if (
                given is not None
                and each.id not in own
                and self.namespace.get(each.id) is not given
            ):
                self.restored.append(each.id)
                each.id = f"_given_{each.id}"
                self.namespace[each.id] = given
        return node
