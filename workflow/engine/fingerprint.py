"""A digest of the code that can change a step's result.

That is every definition that its `main` can reach, as Python parses it. Comments, docstrings,
layout, annotations and the words of messages are left out, so editing them retrains nothing.
"""

import ast
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

import papflow
from papflow.io.files import digest_of, file_digest
from papflow.specs.steps import KINDS

SOURCE = Path(papflow.__file__).parent.parent
# These say when and where work is done, and what to tell of it.
NO_EFFECT = {
    "papflow",  # the version, which goes to the steps that print it as an input
    "papflow.runtime.cards",
    "papflow.runtime.hardware",
    "papflow.runtime.progress",
    "papflow.specs.errors",
    "papflow.steps.job",
}
# Steps call these through the job, where no import shows it.
_THROUGH_JOB = ["papflow.data.table.Table", "papflow.io.store.StoreWriter"]
_TELLING = ("say", "show", "print", "advance")
_LIBRARY = "library "
_ANNOTATIONS = {"annotation", "returns"}


@dataclass
class Code:
    digest: str
    libraries: set[str]  # by the names that they are imported with
    files: dict[str, str]  # a digest of the bytes of each that it comes from


class _Definition(NamedTuple):
    digest: str
    uses: set[str]  # dotted names, as it writes them


class _Module:
    def __init__(self, path: Path) -> None:
        tree = ast.parse(path.read_bytes())
        self.templates = [
            file for file in sorted(path.parent.glob(f"{path.stem}.*")) if file != path
        ]
        self.files = {str(f.relative_to(SOURCE)): file_digest(f) for f in (path, *self.templates)}
        self.imports: dict[str, set[str]] = defaultdict(set)  # ruff forbids relative ones
        for node in ast.walk(tree):
            for alias in node.names if isinstance(node, ast.Import | ast.ImportFrom) else []:
                within = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                self.imports[alias.asname or alias.name.partition(".")[0]].add(within + alias.name)
        # A statement that names nothing runs on import, so it counts for every name.
        self.statements: dict[str, list[ast.stmt]] = defaultdict(list)
        for statement in filter(_counts, tree.body):
            for name in _bound(statement) or [""]:
                self.statements[name].append(statement)

    def definition(self, name: str) -> _Definition:
        uses: set[str] = set()
        shape = _shape([*self.statements[""], *self.statements[name]], uses)
        return _Definition(digest_of([shape, [*map(file_digest, self.templates)]]), uses)


def _bound(statement: ast.stmt) -> list[str]:
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return [statement.name]
    targets = getattr(statement, "targets", None) or [getattr(statement, "target", ast.Pass())]
    return [n.id for target in targets for n in ast.walk(target) if isinstance(n, ast.Name)]


def _counts(node: object) -> bool:
    if isinstance(node, ast.Import | ast.ImportFrom):
        return False
    if isinstance(node, ast.If) and ast.unparse(node.test) == "__name__ == '__main__'":
        return False
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
        return ast.unparse(node.value.func).rpartition(".")[2] not in _TELLING
    return not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant))


def _shape(node: object, uses: set[str]) -> object:
    """Plain values that are the same in every version of Python. Adds the names that it uses."""
    if isinstance(node, list):
        return [_shape(inner, uses) for inner in node if _counts(inner)]
    if not isinstance(node, ast.AST):
        return repr(node)
    if isinstance(node, ast.Raise) and isinstance(node.exc, ast.Call):
        return ["raise", _shape(node.exc.func, uses)]
    if isinstance(node, ast.FunctionDef) and getattr(node.returns, "id", "") == "PapflowError":
        return "words an error"
    if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
        uses.add(dotted := f"{node.value.id}.{node.attr}")
        return dotted
    if isinstance(node, ast.Name):
        uses.add(node.id)
    if isinstance(node, ast.ClassDef):  # records are built from the types of their fields
        _shape([one.annotation for one in node.body if isinstance(one, ast.AnnAssign)], uses)
    filled = [
        (name, part) for name, part in ast.iter_fields(node) if part is not None and part != []
    ]
    return [
        type(node).__name__,
        *([n, _shape(p, uses)] for n, p in filled if n not in _ANNOTATIONS),
    ]


@cache
def _module(name: str) -> _Module | None:
    base = SOURCE.joinpath(*name.split("."))
    path = base / "__init__.py" if base.is_dir() else base.with_suffix(".py")
    return _Module(path) if path.is_file() else None


@cache
def _definition(dotted: str) -> _Definition:
    home, _, name = dotted.rpartition(".")
    module = _module(home)
    assert module, f"{dotted} was found in it"
    return module.definition(name)


def _resolve(home: str, use: str) -> Iterator[str]:
    """Our definitions, and the libraries, that a name in this module may stand for."""
    if home in NO_EFFECT or not (module := _module(home)):
        return
    name, _, attribute = use.partition(".")
    if module.statements.get(name):
        yield f"{home}.{name}"
    for target in module.imports.get(name, ()):
        if target.partition(".")[0] != "papflow":
            yield f"{_LIBRARY}{target}"
        elif whole := _module(target):
            for inner in [attribute] if attribute else filter(None, list(whole.statements)):
                yield from _resolve(target, inner)
        else:
            yield from _resolve(*target.rsplit(".", 1))


@cache
def code_of(rule: str) -> Code:
    kind = KINDS[rule]
    pending = [
        f"papflow.steps.{rule}.main",
        f"{kind.__module__}.{kind.__name__}",
        *_THROUGH_JOB,
    ]
    # Each definition goes by its digest and by what its names stand for, so it may move.
    reached: dict[str, object] = {}
    code = Code("", set(), {})
    while pending:
        if (dotted := pending.pop()) in reached:
            continue
        own, home = _definition(dotted), dotted.rpartition(".")[0]
        targets = {use: sorted(_resolve(home, use)) for use in sorted(own.uses)}
        links = {
            use: [one if one.startswith(_LIBRARY) else _definition(one).digest for one in found]
            for use, found in targets.items()
        }
        reached[dotted] = [own.digest, links]
        every = {one for found in targets.values() for one in found}
        theirs = {one for one in every if one.startswith(_LIBRARY)}
        code.libraries |= {one.removeprefix(_LIBRARY).partition(".")[0] for one in theirs}
        code.files |= getattr(_module(home), "files", {})
        pending += every - theirs
    code.digest = digest_of(sorted(map(digest_of, reached.values())))
    return code
