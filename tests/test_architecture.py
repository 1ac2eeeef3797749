"""The rules of ARCHITECTURE.md that no import contract can hold."""

import ast
from pathlib import Path

import trueplumb

SOURCE, TESTS = Path(trueplumb.__file__).parent, Path(__file__).parent
MOST_FILES = 20


def reads_by_key(node):
    match node:
        case ast.Subscript(value=ast.Attribute(attr="details", value=owner)):
            # A model's card has details too.
            return ast.unparse(owner) != "self"
        case ast.Attribute(value=ast.Attribute(attr="details"), attr="get" | "items" | "keys"):
            return True
    return False


def test_no_source_reads_a_findings_details_by_key():
    def reads(code):
        return any(map(reads_by_key, ast.walk(ast.parse(code))))

    assert all(map(reads, ["finding.details['n']", "found[0].details.get('n')"]))
    assert [path for path in SOURCE.rglob("*.py") if reads(path.read_bytes())] == []


def test_no_folder_holds_too_many_files():
    roots = (SOURCE, TESTS, TESTS.parent / "benchmarks")
    folders = [p for root in roots for p in (root, *root.rglob("*")) if p.is_dir()]
    ours = [folder for folder in folders if not {"__pycache__", "frozen"} & set(folder.parts)]
    assert [f for f in ours if sum(p.is_file() for p in f.iterdir()) > MOST_FILES] == []
