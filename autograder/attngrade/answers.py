"""Answers as text: editing a reference, and turning definitions into a module."""

import ast
import itertools
import linecache
import re
import textwrap
from collections.abc import Iterable
from typing import Any

_SOLUTION = re.compile(r"^( *)### BEGIN SOLUTION\n(.*?)^ *### END SOLUTION\n?", re.M | re.S)
_file_numbers = itertools.count()


def solution_body(cell: str) -> str:
    """The lines between a cell's solution markers, without their indent."""
    return textwrap.dedent(_region(cell)[2])


def with_body(cell: str, body: str) -> str:
    """The cell as a student would hand it in, with `body` in place of the marked solution."""
    region = _region(cell)
    lines = textwrap.indent(textwrap.dedent(body).strip("\n"), region[1])
    return f"{cell[: region.start()]}{lines}\n{cell[region.end() :]}".rstrip("\n")


def with_edits(cell: str, edits: dict[str, str]) -> str:
    body = solution_body(cell)
    for old, new in edits.items():
        if body.count(old) != 1:
            raise ValueError(f"{old!r} must occur exactly once in the solution:\n{body}")
        body = body.replace(old, new)
    return with_body(cell, body)


def defined_name(cell: str) -> str:
    match ast.parse(cell).body:
        case [ast.FunctionDef(name) | ast.ClassDef(name)]:
            return name
    raise ValueError(f"An answer cell must hold exactly one definition:\n{cell}")


def used_imports(imports: Iterable[ast.Import | ast.ImportFrom], code: str) -> list[str]:
    """Those of the import statements that `code` needs, cut down to the names that it uses."""
    used = {node.id for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Name)}
    statements: dict[str, dict[str, None]] = {}
    for node in imports:
        for alias in node.names:
            if (alias.asname or alias.name.partition(".")[0]) not in used:
                continue
            if isinstance(node, ast.Import):
                statements[f"import {ast.unparse(alias)}"] = {}
            else:
                statements.setdefault(f"from {node.module} import ", {})[ast.unparse(alias)] = None
    return [start + ", ".join(names) for start, names in statements.items()]


def run_source(source: str, namespace: dict[str, Any]) -> dict[str, Any]:
    """Run `source` as a notebook would, so that tracebacks can show its lines."""
    filename = f"<answer {next(_file_numbers)}>"
    linecache.cache[filename] = (len(source), None, source.splitlines(keepends=True), filename)
    exec(compile(source, filename, "exec"), namespace)
    return namespace


def _region(cell: str) -> re.Match[str]:
    regions = list(_SOLUTION.finditer(cell))
    if len(regions) != 1:
        raise ValueError(f"An answer cell must have exactly one solution region:\n{cell}")
    return regions[0]
