"""The one reader of the JSON that this instrument keeps: parsed, of a known version, and typed."""

import json
from typing import Any, ClassVar, Self

from pydantic import BaseModel, ValidationError

from trueplumb.errors import InputError
from trueplumb.files.decoding import decode
from trueplumb.files.json_records import fault_in, load_json
from trueplumb.files.reader import read_bytes
from trueplumb.phrases import quoted


class LaterVersionError(InputError):
    """A file may be whole, but only a later trueplumb can tell."""


class Stored(BaseModel):
    """A record that outlives the program. The default of its `VERSION` field is the newest known.

    `NOUN` and `MEND` go into the message about a file that is no such record.
    """

    NOUN: ClassVar[str]
    MEND: ClassVar[str]
    VERSION: ClassVar[str | None] = "format"

    @classmethod
    def parse(cls, text: str, where: str) -> Any:
        """Return what a text holds, which is yet to be checked."""
        try:
            return load_json(text, where)
        except InputError:
            raise
        except ValueError as error:
            several = isinstance(error, json.JSONDecodeError) and "\n" in text.strip()
            line = f", line {getattr(error, 'lineno', 1)}" * several
            raise cls.refusal(where + line, fault_in(error)) from None

    @classmethod
    def content_of(cls, source: str) -> Any:
        """Return what a file holds, which is yet to be checked."""
        data, _ = read_bytes(source)
        if not data.strip():
            raise cls.refusal(source, "it is empty")
        return cls.parse(decode(data, source)[0], source)

    @classmethod
    def of(cls, content: Any, where: str) -> Self:
        """Check the version first, since a later one may have other fields."""
        if not isinstance(content, dict):
            raise cls.refusal(where, "it is not a JSON object")
        if cls.VERSION is not None:
            stated, newest = content.get(cls.VERSION), cls.model_fields[cls.VERSION].default
            if not isinstance(stated, int | float) or not stated >= 1:
                raise cls.refusal(where, f"it has no version number in `{cls.VERSION}`")
            if stated > newest:
                raise LaterVersionError(
                    f"{where}: this {cls.NOUN} has format {stated}, and this trueplumb reads up "
                    f"to {newest}. Upgrade."
                )
        try:
            return cls.model_validate(content)
        except ValidationError as error:
            fault = error.errors()[0]
        key = quoted(".".join(map(str, fault["loc"]))).strip('"')
        causes = {"missing": "is missing", "extra_forbidden": "is not known"}
        cause = causes.get(fault["type"], f"cannot be {quoted(fault['input'])}")
        raise cls.refusal(where, f"`{key}` {cause}")

    @classmethod
    def refusal(cls, where: str, cause: str) -> InputError:
        """Build the error for something that is not such a record."""
        return InputError(f"{where}: this is not a usable {cls.NOUN}: {cause}. {cls.MEND}")

    def as_json(self) -> str:
        """Return the same text for the same record."""
        return json.dumps(self.model_dump(mode="json"), indent=1) + "\n"
