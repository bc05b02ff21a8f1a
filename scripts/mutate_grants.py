"""Mutates the backstop's grant logic, one operator, constant or statement at a time, and lists what its tests miss.

Run it from the repository's root with .venv/bin/python. It exits 1 if a mutant survives without an explanation below.
"""

import ast
import copy
import importlib
import inspect
import os
import signal
import sys
from collections.abc import Iterator
from pathlib import Path

os.environ["NUMBA_DISABLE_JIT"] = "1"

import pytest

MODULES = ["reflex_supervisor.backstop.volumes", "reflex_supervisor.backstop.reservations"]
PYTEST = ["test/backstop/test_reservations.py", "-x", "-p", "no:cacheprovider", "-p", "no:xdist", "--assert=plain"]
TIME_LIMIT_S = 60

# Mutants that cannot change what is granted, and why.
EQUIVALENT = {
    "widest_face: widest, most = (1, -math.inf)": "the first face's slack always replaces the starting value",
    "widest_face: if slack >= most:": "of faces that tie, any one may be the widest",
    "is_apart: for face in range(FACES - 1, -2, -1):": "face -1 is the last face once more",
    "holds_ground: holds = holds or length(live.x - x, live.y - y) <= gap": "it differs only at exactly the gap",
    "fall_back: if length(live.x - drone.x, live.y - drone.y) <= length(nearest.x - drone.x, nearest.y - drone.y):": (
        "of targets that tie, any one may be the nearest"
    ),
    **dict.fromkeys(
        [
            "grant: account, target, grown = (ledger.accounts[index], ledger.targets[index], ledger.scratch[1])",
            "grant_landing: reach, paddings, column = (ledger.reach, ledger.paddings, ledger.scratch[1])",
            "release: account, target, needed = (ledger.accounts[index], ledger.targets[index], ledger.scratch[1])",
        ],
        "either scratch outline will do",
    ),
}

SWAPS = {
    ast.Add: [ast.Sub],
    ast.Sub: [ast.Add],
    ast.Mult: [ast.Div],
    ast.Div: [ast.Mult],
    ast.USub: [ast.UAdd],
    ast.And: [ast.Or],
    ast.Or: [ast.And],
    ast.Lt: [ast.LtE, ast.GtE],
    ast.LtE: [ast.Lt, ast.Gt],
    ast.Gt: [ast.GtE, ast.LtE],
    ast.GtE: [ast.Gt, ast.Lt],
    ast.Eq: [ast.NotEq],
    ast.NotEq: [ast.Eq],
}
NAMES = {"min": "max", "max": "min", "UP": "DOWN", "DOWN": "UP", "low": "high", "high": "low", "FACES": "FACES - 2"}
ATTRIBUTES = {"x": "y", "y": "x", "low": "high", "high": "low", "margin": "minimum", "vertical_margin": "margin"}


def variants(node: ast.AST) -> Iterator[ast.AST]:
    def changed(**fields: object) -> ast.AST:
        twin = copy.copy(node)
        vars(twin).update(fields)
        return twin

    match node:
        case ast.UnaryOp(op=ast.Not()):
            yield node.operand
        case ast.BinOp() | ast.BoolOp() | ast.UnaryOp() | ast.AugAssign():
            yield from (changed(op=other()) for other in SWAPS.get(type(node.op), []))
        case ast.Compare():
            yield from (changed(ops=[other(), *node.ops[1:]]) for other in SWAPS[type(node.ops[0])])
        case ast.Constant(value=bool() as value):
            yield ast.Constant(not value)
        case ast.Constant(value=int() | float() as value):
            yield ast.Constant(value + 1)
        case ast.Name(ctx=ast.Load()) if node.id in NAMES:
            yield ast.parse(NAMES[node.id], mode="eval").body
        case ast.Attribute(ctx=ast.Load()) if node.attr in ATTRIBUTES:
            yield changed(attr=ATTRIBUTES[node.attr])
    if isinstance(node, ast.Assign | ast.AugAssign | ast.Break | ast.Continue) or (
        isinstance(node, ast.Expr) and isinstance(node.value, ast.Call)
    ):
        yield ast.Pass()


def mutants(tree: ast.Module) -> Iterator[tuple[str, ast.FunctionDef]]:
    for function in (node for node in tree.body if isinstance(node, ast.FunctionDef)):
        for statement in (node for node in ast.walk(function) if isinstance(node, ast.stmt)):
            for node in _own_nodes(statement):
                for variant in variants(node):
                    swap = {id(node): variant}  # deepcopy takes it for the node's finished copy
                    line = ast.unparse(copy.deepcopy(statement, dict(swap))).splitlines()[0]
                    text = f"drop `{ast.unparse(node)}`" if isinstance(variant, ast.Pass) else line
                    yield f"{function.name}: {text}", ast.fix_missing_locations(copy.deepcopy(function, swap))


def _own_nodes(node: ast.AST) -> Iterator[ast.AST]:
    yield node
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.stmt):
            yield from _own_nodes(child)


def survives(module: object = None, function: ast.FunctionDef | None = None) -> bool:
    if (child := os.fork()) == 0:
        signal.alarm(TIME_LIMIT_S)
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if function:
            original = getattr(module, function.name)
            exec(compile(ast.Module([function], []), "mutant", "exec"), vars(module))
            # Others have imported the original, so it is changed in place.
            inspect.unwrap(original).__code__ = inspect.unwrap(getattr(module, function.name)).__code__
        os._exit(pytest.main([*PYTEST, "--tb=no"]))
    return os.waitpid(child, 0)[1] == 0


def main() -> int:
    sys.path.insert(0, "test")
    importlib.import_module("support")  # once, rather than in every child
    pytest.main([*PYTEST, "-qqq", "--collect-only", "--no-summary"])  # loads the plugins
    if not survives():
        sys.exit("the tests fail without any mutation")
    count, unexplained = 0, 0
    for module in map(importlib.import_module, MODULES):
        for name, function in mutants(ast.parse(Path(module.__file__).read_text(encoding="utf-8"))):
            count += 1
            if survives(module, function):
                unexplained += name not in EQUIVALENT
                print(f"{name}\n    {EQUIVALENT.get(name, 'SURVIVED')}", flush=True)
    print(f"{count} mutants; {unexplained} survive unexplained")
    return int(unexplained > 0)


if __name__ == "__main__":
    sys.exit(main())
