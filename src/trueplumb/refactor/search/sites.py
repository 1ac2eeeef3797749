"""Find the app or the command line whose routes or commands lead to a target."""

import ast
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

from trueplumb.refactor.inputs.world.facts import Outline, Site
from trueplumb.refactor.inputs.world.surroundings import Piece, edited_names, files_with, users_of
from trueplumb.refactor.sandbox.lab import Harness, Version, is_fit
from trueplumb.refactor.source.program import Program
from trueplumb.refactor.source.survey import Target
from trueplumb.refactor.source.syntax import Definition, Function, decorators, definitions, names_in

_FRAMEWORKS = r"^\s*(from|import) (flask|fastapi|starlette|click|rich_click|typer)\b"
_MAKERS = {"Flask": "flask", "FastAPI": "starlette", "Starlette": "starlette"}
_OF_ROOTS = r"\b(Flask|FastAPI|Starlette|Typer|group|Group|create_app)\("
# What these of Flask do, they do only while it handles a request.
_IN_CONTEXT = "request g session current_app url_for render_template flash jsonify make_response"
_DECLARING = re.compile(r"\b(click|typer)\.(option|argument|Option|Argument)\(")
_MOST_MODULES, _MOST_ROOTS, _MOST_ENTRIES, _MOST_OTHERS, _LIMIT = 5, 8, 8, 6, 5


class Sites:
    """`pieces` are the target's own code, and what that uses."""

    def __init__(
        self, target: Target, programs: list[Program], harness: Harness, pieces: Sequence[Piece]
    ) -> None:
        self._target, self._programs, self._harness = target, programs, harness
        self._program, self._name = programs[0], f"{target.module}:{target.name}"
        self._node = pieces[0].node if pieces else target.node
        self._shared = {"session"} | {n for own in pieces[1:] for n in _names_of(own.node)}
        self._shared -= names_in(*getattr(self._node, "decorator_list", ()))
        self._imported = {name for piece in pieces for name in piece.imported()}
        self._text = " ".join(ast.unparse(piece.node) for piece in pieces[:20])

    def found(self, *, is_stuck: bool) -> Site | None:
        """Return a site, if the target is an entry, needs one, or `is_stuck` when it is called."""
        if not is_stuck and (site := self._of_argparse()):
            return site
        # What leads to a class need not lead to one of its methods.
        if (is_stuck and self._target.method) or not any(files_with(self._program, _FRAMEWORKS)):
            return None
        in_context = any(f"flask.{name}" in self._imported for name in _IN_CONTEXT.split())
        in_context |= (
            re.search(rf"\bflask\.({_IN_CONTEXT.replace(' ', '|')})\b", self._text) is not None
        )
        declares = _DECLARING.search(self._text) is not None
        is_near = bool(
            re.search(_FRAMEWORKS, self._program.source(self._target.file), re.MULTILINE)
        )
        if not (is_stuck or in_context or is_near or decorators(self._node)):
            return None
        callers = self._callers if is_stuck or in_context or declares else []
        for root, library in self._roots(callers):
            is_factory = root == f"m.{self._target.name}" and library != "click"
            wanted = [] if is_factory else [self._name, *callers]
            step = f"see.outline.entries({library!r}, {root}, {wanted!r})"
            about = told(self._harness, self._harness.original, step) or {}
            near = [own for own in about.get("entries", ()) if own["near"]]
            if near or (about and in_context and library == "flask"):
                own = [e for e in near if self._name in (e["function"], *e["uses"])]
                is_own = (bool(own) and self._is_handed_over(own)) or (declares and bool(near))
                entries = self._unedited(own or near) or own or ([] if in_context else near)
                others = self._unedited([e for e in about["entries"] if e not in entries])
                others = [own for own in others if self._is_related(own)]
                chosen = entries[:_MOST_ENTRIES], others[:_MOST_OTHERS]
                settings = about["settings"] if is_factory else {}
                return Site(library, root, *chosen, is_own or is_factory, step, settings)
        return None

    def located(self, names: Sequence[str]) -> Iterator[tuple[str, str, None]]:
        """Yield the file and the name of each function that is the program's."""
        for module, _, name in (own.partition(":") for own in dict.fromkeys(names)):
            if module in self._files:
                yield self._files[module], name, None

    def dependencies(self, site: Site) -> dict[str, str]:
        """Name those of the target's own that both versions have, by their parameters."""
        entries = (own for own in site.entries if own["function"] == self._name)
        needs = {name: own for entry in entries for name, own in entry.get("needs", {}).items()}
        nodes = (n for own in self._programs for n in definitions(own.tree(self._target.file)))
        texts = [ast.unparse(own) for own in nodes if own.name == self._target.name]
        return {
            parameter: f"load({module!r}).{name}"
            for parameter, (module, _, name) in (
                (p, own.partition(":")) for p, own in needs.items()
            )
            if module in self._files
            and name not in self._edited
            and all(re.search(rf"\b{parameter}\b", text) for text in texts)
        }

    def _is_handed_over(self, entries: Sequence[Outline]) -> bool:
        """Say whether only a framework calls it. A dependency is often called plainly too."""
        is_view = any(own["function"] == self._name for own in entries)
        text = ast.unparse(self._node)
        is_plain = not getattr(self._node, "decorator_list", ()) and isinstance(
            self._node, Function
        )
        return (
            is_view
            or not is_plain
            or bool(re.search(r"Depends|Header\(|Query\(|ctx|request", text))
        )

    def _of_argparse(self) -> Site | None:
        node, name = self._node, self._target.name
        if "ArgumentParser(" not in self._text or not isinstance(node, Function):
            return None
        names = [own.arg for own in node.args.args]
        if names not in ([], ["argv"], ["args"], ["arguments"]):
            return None
        step = f"see.outline.entries('argparse', lambda: m.{name}({'[]' * len(names)}), [])"
        entries = (told(self._harness, self._harness.original, step) or {}).get("entries")
        entries = [{**own, "function": self._name} for own in entries or ()]
        return Site("argparse", "", entries, [], True, step, {}) if entries else None

    def _roots(self, callers: Sequence[str]) -> Iterator[tuple[str, str]]:
        """Yield how a probe names each app and its library, those that hold the most first."""
        program, module = self._program, self._target.module
        homes = [own.partition(":")[0] for own in callers]
        files = [
            own for own in files_with(program, _OF_ROOTS) if not own[0].endswith("__main__.py")
        ]
        homes = [*(program.module(file) for file, _ in files[:_MOST_MODULES]), *homes[:3]]
        sources = {own: "m" if own == module else f"load({own!r})" for own in (module, *homes)}
        step = f"see.outline.roots({sources!r})"
        roots = dict(told(self._harness, self._harness.original, step) or {})
        for file, tree in files[:_MOST_MODULES]:
            for node in (own for own in tree.body if isinstance(own, ast.FunctionDef)):
                called = (own.func for own in ast.walk(node) if isinstance(own, ast.Call))
                makers = {ast.unparse(own).rpartition(".")[2] for own in called} & _MAKERS.keys()
                if makers and len(node.args.args) == len(node.args.defaults):
                    source = f"{sources[program.module(file)]}.{node.name}"
                    roots[source] = [_MAKERS[min(makers)], 1]
        own = f"m.{self._target.name}"
        if _DECLARING.search(ast.unparse(getattr(self._node, "args", ast.Pass()))):
            roots.setdefault(own, ["click", -1])
        kept = (source for source in roots if self._is_kept(source, sources))
        ranked = sorted(kept, key=lambda s: (s != own or roots[s][1] < 0, -roots[s][1]))
        yield from ((source, roots[source][0]) for source in ranked[:_MOST_ROOTS])

    def _is_kept(self, source: str, modules: dict[str, str]) -> bool:
        """Say whether the rewrite still names a root."""
        start, _, name = source.rpartition(".")
        file = next(self._files[module] for module, own in modules.items() if own == start)
        return re.search(rf"\b{name}\b", self._programs[-1].source(file)) is not None

    def _is_related(self, entry: Outline) -> bool:
        """Say whether an entry may leave something for the target, by a helper that they share."""
        for file, name, _ in self.located([entry["function"]]):
            nodes = (own for own in definitions(self._program.tree(file)) if own.name == name)
            words = {word for node in nodes for word in names_in(*node.body)}
            return bool(words & self._shared) and entry["key"] != ""
        return False

    def _unedited(self, entries: Sequence[Outline]) -> list[Outline]:
        """Leave out the entries whose own drift would be taken for the target's."""
        names = (entry["function"] for entry in entries)
        is_fit = [n == self._name or n.partition(":")[2] not in self._tainted for n in names]
        return [entry for entry, fit in zip(entries, is_fit, strict=True) if fit]

    @cached_property
    def _callers(self) -> list[str]:
        users = users_of(self._program, [self._target.name])
        return [f"{self._program.module(file)}:{name}" for file, name in users]

    @cached_property
    def _edited(self) -> set[str]:
        return edited_names(self._program, self._programs[-1])

    @cached_property
    def _tainted(self) -> set[str]:
        others = self._edited - {self._target.name} - names_in(self._node)
        return others | {name for _, name in users_of(self._programs[-1], others)}

    @cached_property
    def _files(self) -> dict[str, str]:
        program = self._program
        return {program.module(file): file for file in program.files if program.is_code(file)}


def _names_of(node: ast.stmt) -> set[str]:
    return {node.name} if isinstance(node, Definition) else names_in(*getattr(node, "targets", ()))


def told(harness: Harness, version: Version, step: str) -> dict[str, Any] | None:
    """Return what a step that outlines a program gives, or None if that fails."""
    (result,) = harness.run([version], [[step]], seen=True, limit=_LIMIT)
    return dict(result["seen"][0]) if is_fit(result) or "entries" in result["seen"][0] else None
