"""Find the checks, scenarios and examples that a user names: files, folders or shipped packs."""

from collections.abc import Iterable
from pathlib import Path

from trueplumb.errors import InputError
from trueplumb.phrases import listed

EXAMPLES_FILE = "examples.jsonl"
_PACKS = Path(__file__).with_name("packs")
_SUFFIXES = (".yaml", ".yml", ".json")


def packs() -> dict[str, Path]:
    """Return the shipped packs by name."""
    return {folder.name: folder for folder in sorted(_PACKS.iterdir()) if folder.is_dir()}


def path_of(source: str) -> Path:
    """Return a path, or a shipped pack's folder. A file or a folder of that name comes first."""
    if (path := Path(source).expanduser()).exists():
        return path
    if source in packs():
        return packs()[source]
    raise InputError(
        f"{source}: there is no such file, folder or pack. The packs are {listed(packs())}."
    )


def files_in(source: str, kind: str) -> tuple[Path, list[Path]]:
    """Return the folder of "checks" or "scenarios" that a source means, and every file in it."""
    path = path_of(source)
    if not path.is_dir():
        return path.parent, [path]
    is_pack = any((path / part).is_dir() for part in ("checks", "scenarios"))
    root = path / kind if is_pack else path
    files = [
        file
        for file in by_name(root.rglob("*"))
        if file.suffix.lower() in _SUFFIXES
        and file.is_file()
        and not any(part.startswith(".") for part in file.relative_to(root).parts)
    ]
    if not files:
        raise InputError(f"{source}: it holds no {kind}. Name a folder of YAML files, or a pack.")
    return root, files


def by_name(paths: Iterable[Path]) -> list[Path]:
    """Sort paths alike on every system. Windows alone would ignore their case."""
    return sorted(paths, key=lambda path: path.parts)
