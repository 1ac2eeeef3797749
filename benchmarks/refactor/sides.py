"""Run `crosshair diffbehavior` on both versions of a function that a checkout's last commit edits.

PYTHON benchmarks/refactor/sides.py FILE FUNCTION SECONDS, in the checkout. Both versions share the
commit's classes, so that their instances and exceptions compare equal. Decorators are left out, so
that CrossHair reaches the body of a command or a route.
"""

import ast
import subprocess
import sys
from contextlib import suppress
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec
from pathlib import Path
from types import FunctionType, ModuleType

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
METHODS = (FunctionType, staticmethod, classmethod, property)
KEPT = {kind.__name__ for kind in METHODS}


def imported(path: Path) -> ModuleType:
    root = next(folder for folder in path.parents if not (folder / "__init__.py").exists())
    sys.path.insert(0, str(root))
    name = ".".join(path.relative_to(root).with_suffix("").parts)
    return import_module(name.removesuffix(".__init__"))


class Side:
    """One version of a module's text, run over the names of the module as it was committed."""

    def __init__(self, text: bytes, module: ModuleType) -> None:
        self.body, self.names = ast.parse(text).body, dict(vars(module))
        self.future = [node for node in self.body if getattr(node, "module", "") == "__future__"]
        committed = {*map(ast.dump, ast.parse(Path(module.__file__).read_bytes()).body)}
        for node in [node for node in self.body if ast.dump(node) not in committed]:
            if isinstance(node, ast.ClassDef) and node.name in self.names:
                for name, method in self.methods(node).items():
                    if not hasattr(self.names[node.name], name):
                        setattr(self.names[node.name], name, method)
            else:
                self.run(node, self.names)
        # CrossHair refuses a function whose annotations name what only a type checker imports.
        for node in self.body:
            if isinstance(node, ast.If) and ast.unparse(node.test).endswith("TYPE_CHECKING"):
                for own in node.body:
                    with suppress(Exception):
                        self.run(own, self.names)

    def run(self, node: ast.stmt, into: dict) -> dict:
        """Run a statement without its functions' decorators, and give the names that it binds."""
        for own in [node, *node.body] if isinstance(node, ast.ClassDef) else [node]:
            if isinstance(own, FUNCTIONS):
                own.decorator_list = [d for d in own.decorator_list if ast.unparse(d) in KEPT]
        exec(compile(ast.Module([*self.future, node], []), "<side>", "exec"), self.names, into)
        return into

    def methods(self, node: ast.ClassDef) -> dict:
        """Make a class's methods for the committed class of that name, in which super() works."""
        node.bases, node.keywords, node.decorator_list = [], [], []
        made = vars(self.run(node, {})[node.name])
        methods = {name: own for name, own in made.items() if isinstance(own, METHODS)}
        for method in methods.values():
            function = getattr(method, "__func__", getattr(method, "fget", method))
            if isinstance(function, FunctionType) and function.__code__.co_freevars == (
                "__class__",
            ):
                function.__closure__[0].cell_contents = self.names[node.name]
        return methods

    def find(self, name: str) -> object:
        """Make this version of a function, or of a `Class.method`."""
        top, _, method = name.partition(".")
        node = [node for node in self.body if getattr(node, "name", "") == top][-1]
        return self.methods(node)[method] if method else self.run(node, {})[top]


def main(file: str, name: str, seconds: str) -> None:
    from crosshair.main import main as crosshair
    from crosshair.pure_importer import prefer_pure_python_imports

    top = subprocess.check_output(["git", "rev-parse", "--show-toplevel"], text=True).strip()
    sides = sys.modules["sides"] = module_from_spec(ModuleSpec("sides", None))
    with prefer_pure_python_imports():
        module = imported(Path(top, file))
        sides.owner = getattr(module, name.split(".")[0]) if "." in name else ModuleType("owner")
        for side, commit in (("original", "HEAD~1"), ("rewrite", "HEAD")):
            text = subprocess.check_output(["git", "show", f"{commit}:{file}"])
            setattr(sides.owner, side, Side(text, module).find(name))
    flags = [f"--per_condition_timeout={seconds}", "--exception_equivalence=SAME_TYPE"]
    crosshair(["diffbehavior", *flags, "sides.owner.original", "sides.owner.rewrite"])


if __name__ == "__main__":
    main(*sys.argv[1:])
