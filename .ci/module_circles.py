"""Fails if modules of one crate import each other in a circle. Arguments limit it to those folders.

The parts of a module are its own file and each of its children, with all that a child holds. They must have an
order in which each imports only earlier ones. Declaring a child is not importing it, and unit tests do not count.
"""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

Module = tuple[str, ...]

REPOSITORY = Path(__file__).resolve().parent.parent
ROOTS = ("*/src/lib.rs", "*/*/src/lib.rs", "benchmarks/*/src/main.rs", "*/tests/*/main.rs", "libs/*/tests/*/main.rs")
NOT_CODE = re.compile(r"""//[^\n]*|r(#*)".*?"\1|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])'|pub\(in [^)]*\)""", re.DOTALL)
UNIT_TESTS = "#[cfg(test)]\nmod tests {"
USE = re.compile(r"\buse ([^;]+);")
PATH = re.compile(r"(?<![\w:])\w+(?:::\w+)+")
BRACES = re.compile(r"((?:\w+::)+)\{([^{}]*)\}")


def modules_of(root: Path) -> dict[Module, Path]:
    modules: dict[Module, Path] = {(): root}
    for file in sorted(root.parent.rglob("*.rs")):
        if file.name not in ("lib.rs", "main.rs", "tests.rs"):
            names = file.relative_to(root.parent).with_suffix("").parts
            modules[names[:-1] if names[-1] == "mod" else names] = file
    return modules


def without_braces(use: str) -> str:
    """`a::{b, c::d}` becomes `a::b, a::c::d`."""
    while match := BRACES.search(use):
        paths = ", ".join(match[1] + item.strip() for item in match[2].split(","))
        use = use.replace(match[0], paths)
    return use


def imports_of(module: Module, modules: dict[Module, Path]) -> Iterator[Module]:
    code = NOT_CODE.sub("", modules[module].read_text().partition(UNIT_TESTS)[0])
    code = USE.sub(lambda use: without_braces(use[1]), code)
    for path in PATH.findall(code):
        names = path.split("::")
        if names[0] not in ("crate", "self", "super") and (*module, names[0]) not in modules:
            continue
        target = module
        for name in names:
            if name == "crate":
                target = ()
            elif name == "super":
                target = target[:-1]
            elif (*target, name) in modules:
                target = (*target, name)
            elif name != "self":
                break
        yield target


def circles_of(modules: dict[Module, Path]) -> Iterator[list[tuple[Module, Module]]]:
    """Each circle, as the imports that make it."""
    parts: dict[Module, set[Module]] = defaultdict(set)
    examples: dict[tuple[Module, Module], tuple[Module, Module]] = {}
    for module in modules:
        for target in sorted(set(imports_of(module, modules)) - {module}):
            depth = 1
            while module[:depth] == target[:depth]:
                depth += 1
            parts[module[:depth]].add(target[:depth])
            examples.setdefault((module[:depth], target[:depth]), (module, target))

    while True:
        try:
            TopologicalSorter(parts).prepare()
            return
        except CycleError as error:
            circle: list[Module] = error.args[1][::-1]
            steps = [(circle[index], circle[index + 1]) for index in range(len(circle) - 1)]
            yield [examples[step] for step in steps]
            importer, imported = steps[-1]
            parts[importer].remove(imported)


def main(folders: list[str]) -> int:
    found = 0
    for root in sorted(root for pattern in ROOTS for root in REPOSITORY.glob(pattern)):
        folder = root.parent.relative_to(REPOSITORY)
        if folders and not any(folder.is_relative_to(wanted) for wanted in folders):
            continue
        modules = modules_of(root)
        for circle in circles_of(modules):
            files = [[str(modules[module].relative_to(root.parent)) for module in step] for step in circle]
            print(f"{folder} has a circle:", "; ".join(" imports ".join(step) for step in files), file=sys.stderr)
            found += 1
    if found:
        print("Move what both sides need into a module of its own.", file=sys.stderr)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
