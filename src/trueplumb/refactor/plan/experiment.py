"""A plan, opened: its settings, and each version of the program."""

from typing import Any

from pydantic import BaseModel, ValidationError

from trueplumb.errors import InputError
from trueplumb.evidence.plan import Plan
from trueplumb.refactor.options import SandboxName
from trueplumb.refactor.review.accepted import Entry
from trueplumb.refactor.source.program import Program, encoded_like, unzipped

# It rises too when a call would be described in other words, since pins hold those words.
METHOD = 2
ORIGINAL_FILE, CANDIDATE_FILE, TESTS_FILE = "original.zip", "candidate.zip", "tests.zip"


class Settings(BaseModel):
    """A plan's settings. `files` are surveyed, and `candidate` names the user's own.

    It is `renamed` if that is the name of its file. `data` are changed files that the program
    leaves out, and that may bear on it. A field takes the option of its name, if there is one.
    """

    paths: list[str]
    loose: list[str]
    files: list[str]
    candidate: str | None
    functions: list[str]
    seconds: float | None
    python: str | None
    tests: list[str]
    sandbox: SandboxName
    models: list[str]
    measure: dict[str, Any]
    limit: None = None
    renamed: bool = False
    data: list[str] = []
    inputs: str | None = None
    edited_tests: list[str] = []
    accepted: list[Entry] = []


class Experiment:
    """`rewrite` is the user's candidate, unless a model is to propose some."""

    def __init__(self, plan: Plan) -> None:
        self.settings = settings = settings_of(plan)
        layout = settings.paths, settings.loose
        self.original = Program(unzipped(plan.inputs[ORIGINAL_FILE]), *layout)
        self.tests = unzipped(plan.inputs[TESTS_FILE]) if TESTS_FILE in plan.inputs else {}
        self.rewrite: Program | None = None
        if settings.candidate:
            names = {settings.files[0]: settings.candidate} if settings.renamed else {}
            self.rewrite = Program(unzipped(plan.inputs[CANDIDATE_FILE]), *layout, names)

    def candidate(self, text: str | None) -> Program:
        """Return the user's candidate, or the program with a model's text in its file."""
        if text is None:
            return self.rewrite or self.original
        file, files = self.settings.files[0], self.original.files
        return self.original.with_files({**files, file: encoded_like(files[file], text)})


def settings_of(plan: Plan) -> Settings:
    """Return a plan's settings."""
    try:
        return Settings.model_validate(plan.record.settings)
    except ValidationError as error:
        raise InputError(
            f"plan.json: its setting {error.errors()[0]['loc'][0]} is damaged. Restore it from a "
            "copy, or run again."
        ) from None
