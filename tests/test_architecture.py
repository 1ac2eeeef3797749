"""The rules of ARCHITECTURE.md that no import contract can hold."""

import ast
from pathlib import Path

import trueplumb

SOURCE, TESTS = Path(trueplumb.__file__).parent, Path(__file__).parent
MOST_FILES = 20


def test_no_source_reads_a_findings_details_by_key():
    readers = {
        path.relative_to(SOURCE).as_posix()
        for path in SOURCE.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Subscript | ast.Attribute)
        and isinstance(node.value, ast.Attribute)
        and node.value.attr == "details"
    }
    assert readers == set()


def test_no_folder_holds_too_many_files():
    roots = (SOURCE, TESTS, TESTS.parent / "benchmarks")
    folders = [p for root in roots for p in (root, *root.rglob("*")) if p.is_dir()]
    ours = [folder for folder in folders if not {"__pycache__", "frozen"} & set(folder.parts)]
    assert [f for f in ours if sum(p.is_file() for p in f.iterdir()) > MOST_FILES] == []
