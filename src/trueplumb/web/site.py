"""What a server was started with, and how it refuses a request."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel

from trueplumb import registry
from trueplumb.errors import TrueplumbError


class Site(BaseModel):
    """`uploads` holds dropped files while the server runs.

    `own_models` are the operator's, and so are the `served` options, which hold for every run.
    """

    results: Path
    uploads: Path = Path()
    own_models: tuple[str, ...] = ()
    served: dict[str, str] = {}
    replay_only: bool = False

    def served_options(self, instrument: str, **given: Any) -> Any:
        """Return an instrument's options: those given, and those of the served that it has."""
        options = registry.options(instrument)
        served = {name: own for name, own in self.served.items() if name in options.model_fields}
        return options(**given, **served, results=self.results)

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
