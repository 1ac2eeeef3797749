"""A stored format: a pydantic model that states its version, and the one check of that."""

from typing import Any, ClassVar, Self

import jiter
from pydantic import BaseModel, ValidationError

from trueplumb.errors import InputError
from trueplumb.phrases import quoted, shortened


class LaterFormatError(InputError):
    """A later release wrote the file."""


def require_format(stated: object, newest: int, where: object) -> None:
    """Refuse what a later release wrote."""
    if isinstance(stated, int | float) and stated > newest:
        raise LaterFormatError(
            f"{where}: it has format {stated}, and this trueplumb reads up to {newest}. Upgrade."
        )


class Stored(BaseModel):
    """Something that trueplumb saves. The default of its `VERSION` field is the newest format.

    An error calls it a `NOUN`, and ends with its `REMEDY`.
    """

    VERSION: ClassVar[str] = "format"
    NOUN: ClassVar[str] = "file"
    REMEDY: ClassVar[str] = "Restore it from a copy, or run again."

    @classmethod
    def parse(cls, text: bytes | str, where: object) -> Self:
        """Read one from JSON."""
        try:
            content = jiter.from_json(text.encode() if isinstance(text, str) else text)
        except ValueError as error:
            raise cls.damaged(where, str(error)) from None
        return cls.of(content, where)

    @classmethod
    def of(cls, content: Any, where: object) -> Self:
        """Check the version first, since a later one may have other fields."""
        stated = content.get(cls.VERSION) if isinstance(content, dict) else None
        if not isinstance(stated, int | float) or not stated >= 1:
            raise cls.damaged(where, f"it has no version number in `{cls.VERSION}`")
        require_format(stated, cls.model_fields[cls.VERSION].default, where)
        try:
            return cls.model_validate(content)
        except ValidationError as error:
            fault = error.errors()[0]
        causes = {"missing": "is missing", "extra_forbidden": "is not known"}
        cause = causes.get(fault["type"], f"cannot be {quoted(fault['input'])}")
        raise cls.damaged(where, f"`{shortened('.'.join(map(str, fault['loc'])), 50)}` {cause}")

    @classmethod
    def damaged(cls, where: object, cause: str) -> InputError:
        """Build the error for something that is no such record."""
        return InputError(f"{where}: it is damaged, or is no {cls.NOUN}: {cause}. {cls.REMEDY}")
