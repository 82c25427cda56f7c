"""Which names a cell binds and which it needs, from its text alone."""

import ast
import re
import warnings
from dataclasses import dataclass
from functools import lru_cache

_MAGIC_LINE = re.compile(r"^([ \t]*)[%!](?![= ]).*$", re.M)
_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


@dataclass(frozen=True)
class Statement:
    text: str
    binds: frozenset[str]
    needs: frozenset[str]
    is_definition: bool  # of a function or a class


@lru_cache(maxsize=512)
def statements(source: str) -> tuple[Statement, ...] | None:
    """A cell's top-level statements, or None if it is not Python."""
    for text in (source, _MAGIC_LINE.sub(r"\1pass", source)):
        try:
            with warnings.catch_warnings(action="ignore"):
                body = ast.parse(text).body
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            continue
        lines = text.split("\n")
        return tuple(_statement(node, lines) for node in body)
    return None


def bound(source: str) -> set[str]:
    return {name for statement in statements(source) or () for name in statement.binds}


def needed(source: str) -> set[str]:
    return {name for statement in statements(source) or () for name in statement.needs}


def definitions(source: str) -> dict[str, str]:
    """The text of each function and class, by name."""
    each = [statement for statement in statements(source) or () if statement.is_definition]
    return {name: statement.text for statement in each for name in statement.binds}


def reachable(name: str, sources: list[str]) -> set[str]:
    """Every word in the cells that bind this name, in the cells that bind those, and so on."""
    words, left = {name}, dict.fromkeys(sources)
    while near := [source for source in left if bound(source) & words]:
        for source in near:
            words.update(re.findall(r"\w+", source))
            del left[source]
    return words


def _statement(node: ast.stmt, lines: list[str]) -> Statement:
    loaded, stored = set[str](), set[str]()
    for part in ast.walk(node):
        if isinstance(part, ast.Name):
            (loaded if isinstance(part.ctx, ast.Load) else stored).add(part.id)
        elif isinstance(part, ast.alias):
            stored.add(part.asname or part.name.partition(".")[0])
        elif isinstance(part, _SCOPES):
            stored.add(part.name)
        elif isinstance(part, ast.arg) and isinstance(node, _SCOPES):
            stored.add(part.arg)
    first = min([node.lineno, *(each.lineno for each in getattr(node, "decorator_list", []))])
    text = "\n".join(lines[first - 1 : node.end_lineno])
    if isinstance(node, _SCOPES):
        return Statement(text, frozenset([node.name]), frozenset(loaded - stored), True)
    return Statement(text, frozenset(stored), frozenset(loaded - stored), False)
