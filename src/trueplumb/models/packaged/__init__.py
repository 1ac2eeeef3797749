"""Example files. Each is named for its provider, and can be used by that name or copied."""

from pathlib import Path


def examples() -> dict[str, Path]:
    """Return the files by the names that stand for them, such as `fallback:nemotron`."""
    files = sorted(p for p in Path(__file__).parent.iterdir() if p.suffix in (".yaml", ".json"))
    return {path.stem.replace("-", ":", 1): path for path in files}
