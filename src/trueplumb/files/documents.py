"""Small YAML or JSON files that users write by hand: questions, prices, services, rules."""

import json
import re
from dataclasses import dataclass
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ValidationError

from trueplumb.errors import InputError
from trueplumb.files.file import File, read_file
from trueplumb.files.json_values import JsonError, load_json
from trueplumb.phrases import listed, quoted

_MOST_BYTES, _DEEPEST = 1_000_000, 32
_LAYOUT = re.compile(r"^[ \xa0-]*(?:[\w.-]+:[ \xa0]*)?", re.MULTILINE)

_MENDS = {
    "date": "Write a date as in 2026-12-01",
    "dict": "Write a map, with a line `name: value` for each",
    "float": "Write a plain number, such as 0.05",
    "int": "Write a whole number",
}

_Record = TypeVar("_Record", bound=BaseModel)


@dataclass(frozen=True)
class Place:
    """A value in a file, which prints as the file and the line."""

    name: str
    node: yaml.Node | None = None
    line: int = 1

    def __str__(self) -> str:
        return f"{self.name}, line {self.line}"

    def at(self, *path: str | int) -> "Place":
        """Follow keys and positions inwards, as far as the file has them."""
        if not path or not isinstance(self.node, yaml.CollectionNode):
            return self
        for number, entry in enumerate(self.node.value):
            key, value = entry if isinstance(entry, tuple) else (entry, entry)
            if path[0] == (key.value if isinstance(entry, tuple) else number):
                return Place(self.name, value, key.start_mark.line + 1).at(*path[1:])
        return self


def read_document(source: str, *, typed: bool = False) -> tuple[Any, str]:
    """Return a file's content and its name. YAML's values stay text unless they are `typed`."""
    file = _small_file(source)
    return parse_document(file.content, file.name, typed=typed), file.name


def read_located(source: str) -> tuple[Any, Place]:
    """Return a file's content, with YAML's values as text, and the place of its top."""
    file = _small_file(source)
    content, text = parse_document(file.content, file.name), _tidied(file.content)
    try:
        node = yaml.compose(text, yaml.BaseLoader)
    except yaml.YAMLError:  # JSON that YAML does not allow, such as a surrogate pair
        return content, Place(file.name)
    # YAML would drop the end of "order #4471" as a comment.
    for event in yaml.parse(text, yaml.BaseLoader):
        end = event.end_mark
        if isinstance(event, yaml.ScalarEvent) and end and re.match(r" #\w", text[end.index :]):
            raise InputError(
                f"{file.name}, line {end.line + 1}: the # would end this text. Put quotes around "
                "the text or, for a comment, a space after the #."
            )
    return content, Place(file.name, node, node.start_mark.line + 1 if node else 1)


def as_record(content: object, model: type[_Record], where: str | Place) -> _Record:
    """Check a map against a record's fields, and name the first that is wrong."""
    keys = listed(model.model_fields, most=20)
    if not isinstance(content, dict):
        raise InputError(f"{where}: it is not a map. Give it {keys}.")
    try:
        return model.model_validate(content)
    except ValidationError as error:
        fault = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
    key = ".".join(map(str, fault["loc"]))
    where = where.at(*fault["loc"]) if isinstance(where, Place) else where
    if fault["type"] == "extra_forbidden":
        mend = f"Use {keys}" if len(fault["loc"]) == 1 else "Remove it"
        raise InputError(f"{where}: `{key}` is not known. {mend}.")
    if fault["type"] == "missing":
        raise InputError(f"{where}: `{key}` is missing. Add it.")
    value = "empty" if fault["input"] is None else quoted(fault["input"])
    mend = _MENDS.get(fault["type"].partition("_")[0], fault["msg"])
    raise InputError(f"{where}: `{key}` is {value}. {mend.removeprefix('Value error, ')}.")


def parse_document(text: str, name: str, *, typed: bool = False) -> Any:
    """Parse JSON or, unless the file's name says JSON, YAML."""
    try:
        return load_json(text, name)
    except JsonError as error:
        if name.lower().endswith(".json") or not error.cause.startswith("it is not valid"):
            raise
    text = _tidied(text)
    try:
        _check_structure(text, name)
        if typed:
            return json.loads(json.dumps(yaml.safe_load(text), default=str))
        return yaml.load(text, yaml.BaseLoader)  # noqa: S506 - BaseLoader builds only text
    except InputError:
        raise
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise InputError(f"{name}, line {line}: it holds a control character. Remove it.") from None
    except (yaml.YAMLError, ValueError, TypeError, OverflowError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f"{name}, line {mark.line + 1}" if mark else name
        if "another document" in str(error):
            raise InputError(f"{where}: a second document starts. Give it its own file.") from None
        raise InputError(
            f"{where}: it is not valid YAML ({getattr(error, 'problem', error)}). "
            "Put quotes around a text that holds a colon or a question mark."
        ) from None


def _small_file(source: str) -> File:
    file = read_file(source)
    if len(file.data) > _MOST_BYTES:
        raise InputError(f"{file.name}: a file of this kind may hold 1 MB at most. Check the path.")
    return file


def _tidied(text: str) -> str:
    """Text copied from a page may be indented, or parted from its key, by no-break spaces."""
    return _LAYOUT.sub(lambda match: match[0].replace("\xa0", " "), text.expandtabs(2))


def _check_structure(text: str, name: str) -> None:
    """Refuse what YAML allows and these files never need: aliases, deep nesting, repeated keys."""
    # The keys and values so far of each map that is open, and None for each list.
    nests: list[list[str | None] | None] = []
    for event in yaml.parse(text, yaml.BaseLoader):
        where = f"{name}, line {event.start_mark.line + 1 if event.start_mark else 1}"
        value = getattr(event, "value", None)
        if isinstance(event, yaml.AliasEvent):
            raise InputError(f"{where}: aliases are not read. Write the value out, in quotes.")
        if re.search("[\ud800-\udfff]", value or ""):
            raise InputError(f"{where}: it holds half of a Unicode character. Type the character.")
        if isinstance(event, yaml.NodeEvent) and nests and (seen := nests[-1]) is not None:
            if len(seen) % 2 == 0 and value in seen[::2]:
                raise InputError(f"{where}: {quoted(value)} is given twice. Keep one.")
            seen.append(value)
        if isinstance(event, yaml.CollectionStartEvent):
            nests.append([] if isinstance(event, yaml.MappingStartEvent) else None)
        elif isinstance(event, yaml.CollectionEndEvent):
            nests.pop()
        if len(nests) > _DEEPEST:
            raise InputError(f"{where}: it is nested over {_DEEPEST} levels. Flatten it.")
