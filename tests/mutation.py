"""Automatic small changes to a piece of code, of the kinds that people make by accident."""

import ast
import copy

OPERATORS = {
    ast.Add: [ast.Sub, ast.Mult],
    ast.Sub: [ast.Add],
    ast.Mult: [ast.Add, ast.Div],
    ast.Div: [ast.Mult, ast.FloorDiv],
    ast.FloorDiv: [ast.Mult, ast.Mod, ast.Div],
    ast.Pow: [ast.Mult],
    ast.MatMult: [ast.Mult],
    ast.BitOr: [ast.BitAnd, ast.BitXor],
    ast.BitAnd: [ast.BitOr],
    ast.Gt: [ast.GtE, ast.Lt, ast.NotEq],
    ast.GtE: [ast.Gt, ast.LtE, ast.Eq],
    ast.Lt: [ast.LtE, ast.Gt],
    ast.LtE: [ast.Lt, ast.GtE],
    ast.Eq: [ast.NotEq, ast.GtE, ast.LtE],
    ast.NotEq: [ast.Eq, ast.Lt, ast.Gt],
    ast.Is: [ast.IsNot],
    ast.IsNot: [ast.Is],
    ast.In: [ast.NotIn],
}
LOOKALIKES = [
    {"sin", "cos"},
    {"all", "any"},
    {"min", "max"},
    {"argmin", "argmax"},
    {"mean", "sum"},
    {"softmax", "log_softmax"},
    {"relu", "gelu", "leaky_relu"},
    {"zeros", "ones"},
    {"new_zeros", "new_ones"},
    {"stack", "cat"},
    {"reshape", "view"},
    {"float", "long", "half"},
    {"modules", "children"},
    {"norm1", "norm2", "norm3"},
    {"q_proj", "k_proj", "v_proj", "out_proj"},
    {"self_attn", "cross_attn"},
    {"conv1", "conv2"},
    {"sqrt", "rsqrt"},
    {"ceil", "floor"},
    {"amax", "amin"},
    {"log", "log2", "log10"},
    {"hann_window", "hamming_window"},
    {"train", "eval"},
]
IN_PLACE = {"masked_fill", "sin", "cos", "transpose", "relu", "unsqueeze", "detach"}


def mutants(body):
    """Yields (the changed line, the whole changed body), once for each distinct change.

    A mutant may call `detached(x)`, which the caller supplies.
    """
    tree = ast.parse(body)
    original = ast.unparse(tree)
    names = sorted({node.id for node in ast.walk(tree) if _is_variable(node, tree)})
    seen = {original}
    asked = {n.value: n.attr for n in ast.walk(tree) if isinstance(n, ast.Attribute)}
    for index, node in enumerate(ast.walk(tree)):
        if asked.get(node) == "device":  # every tensor of an answer is on the same one
            continue
        for replacement in _replacements(node, names):
            if asked.get(node) in ("shape", "dtype") and isinstance(replacement, ast.Call):
                continue
            changed = copy.deepcopy(tree)
            target = list(ast.walk(changed))[index]
            text = ast.unparse(
                ast.fix_missing_locations(_Replace(target, replacement).visit(changed))
            )
            if text not in seen:
                seen.add(text)
                yield _changed_line(original, text), text


class _Replace(ast.NodeTransformer):
    def __init__(self, target, replacement):
        self.target, self.replacement = target, replacement

    def visit(self, node):
        return copy.deepcopy(self.replacement) if node is self.target else self.generic_visit(node)


def _changed_line(original, text):
    pairs = zip(original.splitlines(), text.splitlines(), strict=False)
    old, new = next(((a, b) for a, b in pairs if a != b), ("", text))
    return f"without {old.strip()}" if new.strip() == "pass" else new.strip()


def _is_variable(node, tree):
    """A name that is neither a module nor called as a function."""
    called = [call.func for call in ast.walk(tree) if isinstance(call, ast.Call)]
    modules = {"torch", "nn", "F", "math", "cv2", "np", "self", "int", "_"}
    return isinstance(node, ast.Name) and node not in called and node.id not in modules


def _with(node, **fields):
    changed = copy.copy(node)
    vars(changed).update(fields)
    return changed


def _detached(node):
    return ast.Call(ast.Name("detached", ast.Load()), [node], [])


def _replacements(node, names):
    match node:
        case ast.BinOp(left, op, right):
            yield from (_with(node, op=other()) for other in OPERATORS.get(type(op), []))
            yield from (left, right, _detached(node))
            if not isinstance(op, ast.Add | ast.Mult | ast.BitOr | ast.BitAnd):
                yield _with(node, left=right, right=left)
        case ast.Compare(left, [op], [right]):
            yield from (_with(node, ops=[other()]) for other in OPERATORS.get(type(op), []))
        case ast.UnaryOp(operand=operand):
            yield operand
        case ast.Constant(value=int() | float() as value):
            yield from (ast.Constant(other) for other in (value + 1, value - 1, 2 * value))
        case ast.Slice(lower, upper):
            yield from (ast.Slice(), _with(node, lower=upper, upper=lower))
        case ast.IfExp(body=body, orelse=otherwise):
            yield from (body, otherwise)
        case ast.Tuple(items) | ast.List(items):
            yield from (_with(node, elts=swapped) for swapped in _swaps(items))
        case ast.Name(name, ast.Load()) if name in names:
            yield from (ast.Name(other, ast.Load()) for other in names)
            yield _detached(node)
        case ast.Attribute(attr=name):
            for group in LOOKALIKES:
                if name in group:
                    yield from (_with(node, attr=other) for other in sorted(group))
            if name in IN_PLACE:
                yield _with(node, attr=f"{name}_")
        case ast.Call(function, args, keywords):
            yield from (_with(node, args=swapped) for swapped in _swaps(args))
            for dropped in keywords:
                yield _with(node, keywords=[kept for kept in keywords if kept is not dropped])
            yield from args[:1]
            if isinstance(function, ast.Attribute):
                yield function.value
            yield _detached(node)
        case ast.Assign([ast.Name(name) as target], ast.BinOp(ast.Name(left), op, right)):
            yield ast.Pass()
            if name == left:
                yield ast.AugAssign(target, op, right)
        case ast.AugAssign(op=op):
            yield from (_with(node, op=other()) for other in OPERATORS[type(op)])
        case ast.Assign() | ast.Break():
            yield ast.Pass()


def _swaps(items):
    for i in range(len(items) - 1):
        yield [*items[:i], items[i + 1], items[i], *items[i + 2 :]]
