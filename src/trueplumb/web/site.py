"""What a server was started with, and how it refuses a request."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from trueplumb.errors import TrueplumbError


class Site(BaseModel):
    """`uploads` holds dropped files while the server runs. `own_models` are the operator's."""

    results: Path
    uploads: Path = Path()
    own_models: list[str] = []
    sandbox: Literal["auto", "none"] = "auto"
    replay_only: bool = False

    def without_uploads(self, message: str) -> str:
        """Call each dropped file in a message by its own name, as the user knows it."""
        for folder in self.uploads.glob("*/"):
            message = message.replace(str(folder / "_").removesuffix("_"), "")
        return message


class RefusalError(TrueplumbError):
    """A request is refused with an HTTP status of its own. `wait` is in seconds."""

    def __init__(self, status: int, message: str, wait: int | None = None) -> None:
        super().__init__(message)
        self.status, self.wait = status, wait
