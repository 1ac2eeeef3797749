"""Read the YAML files that lie beside the generators."""

from importlib import resources
from typing import Any

import yaml


def read(folder: str, stem: str) -> Any:
    """Read one file, leaving every value a string, so that `true` and `0` stay option names."""
    file = resources.files(__package__) / folder / f"{stem}.yaml"
    return yaml.load(file.read_text("utf-8"), getattr(yaml, "CBaseLoader", yaml.BaseLoader))  # noqa: S506
