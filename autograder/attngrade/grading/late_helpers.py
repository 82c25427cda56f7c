"""Helpers that stand below the answer that needs them, as they can after cells ran out of order."""

import builtins

from attngrade.grading import names
from attngrade.grading.assembly import Placed
from attngrade.grading.model import Notes
from attngrade.grading.names import Statement


def with_helpers_in_time(placed: list[Placed], notes: Notes) -> list[Placed]:
    """Copy up the statements that bind what an answer needs and lacks when it is tested."""
    result: list[Placed] = []
    known: dict[str, Statement] = {}
    for at, cell in enumerate(placed):
        if cell.given and cell.given.role == "answer" and cell.type == "code":
            missing = _missing(placed, at, known)
            if missing:
                text = "\n".join(["# Copied up from below by the grader.", *missing.values()])
                result.append(Placed(None, "code", text))
                known |= _bindings(result[-1:])
                notes.repair(f"{cell.given.grade_id} needs {', '.join(missing)}, from further down")
        result.append(cell)
        known |= _bindings([cell])
    return result


def _missing(placed: list[Placed], at: int, known: dict[str, Statement]) -> dict[str, str]:
    """The text for each missing name, with what it needs coming first."""
    tests = (k for k in range(at, len(placed)) if (g := placed[k].given) and g.role == "test")
    test = next(tests, len(placed))
    in_time = known | _bindings(placed[at:test])
    later: dict[str, Statement] | None = None
    missing: dict[str, str] = {}
    seen = set(vars(builtins))
    stack = [(name, False) for name in sorted(names.needed(placed[at].source))]
    while stack:
        name, is_ready = stack.pop()
        if is_ready and later:
            missing[name] = later[name].text
        if name in seen:
            continue
        seen.add(name)
        if name in in_time:
            statement = in_time[name]
            if not statement.is_definition:  # it has run already
                continue
        else:
            later = later or _bindings([c for c in placed[:test:-1] if not _is_test(c)])
            if name not in later:
                continue
            statement = later[name]
            stack.append((name, True))
        stack += [(need, False) for need in sorted(statement.needs)]
    return {name: text for text, name in {text: name for name, text in missing.items()}.items()}


def _is_test(cell: Placed) -> bool:
    return cell.given is not None and cell.given.role == "test"


def _bindings(cells: list[Placed]) -> dict[str, Statement]:
    """The last statement to bind each name."""
    return {
        name: statement
        for cell in cells
        if cell.type == "code"
        for statement in names.statements(_code(cell)) or ()
        for name in statement.binds
    }


def _code(cell: Placed) -> str:
    return cell.source if cell.given is None or cell.is_students else cell.given.code
