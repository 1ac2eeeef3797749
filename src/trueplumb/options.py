"""The one definition of an option. Flags, keywords, API fields and form fields come from it."""

import inspect
import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import KW_ONLY, dataclass
from functools import cache
from numbers import Number
from types import NoneType, UnionType
from typing import Any, Literal, NamedTuple, Union, get_args, get_origin

from annotated_types import GroupedMetadata, Interval
from pydantic import BaseModel, ConfigDict, ValidationError

from trueplumb.errors import UsageError
from trueplumb.phrases import listed, quoted
from trueplumb.spelling import FrontEnd, named, spelled_for

Stage = Literal["plan", "derive", "finish"]

# A page may be another person's, so it is offered no path, address or program.
LOCAL: tuple[FrontEnd, ...] = ("command", "library")
COMMAND: tuple[FrontEnd, ...] = ("command",)


@dataclass(frozen=True)
class Option(GroupedMetadata):
    """What is said of a field of `Options`, besides its name, its type and its default.

    Attributes:
        help: One or two plain sentences that suit every front end.
        metavar: What stands for the value in `--help`.
        takes: What a text stands for. The page gives a file as an upload, and only the models
            that it offers. The library may give a model as a function or an estimator.
        example: A value to suggest when another is refused.
        choices: The only values allowed, where they are too many or too late for a `Literal`.
        page_le: A lower limit for the page, whose work is done on the server's machine.
        only: The front ends that offer it.
        stage: "derive" if a saved run can be shown with another value; "finish" if it is about a
            file that is written at the end, which `show` and `resume` can write too.
        served: It is given to `serve`, for every run that the page starts.
        argument: The command takes it by position.
        commas: The command also takes several values as one word, with commas.
        flags: Its flags, if they do not follow from its name; "--on/--off" for a switch.
        keyword: Its name in the library, if that is another.
        field: Its name in the API, if that is another.
        label: Its label in the form, if its name will not do.
    """

    help: str
    metavar: str = ""
    _: KW_ONLY
    takes: Literal[
        "value", "column", "file", "column or file", "model", "column, file or model", "code"
    ] = "value"
    ge: float | None = None
    gt: float | None = None
    le: float | None = None
    lt: float | None = None
    example: str | None = None
    choices: Collection[str] = ()
    page_le: float | None = None
    only: tuple[FrontEnd, ...] = ("command", "library", "page")
    stage: Stage = "plan"
    served: bool = False
    argument: bool = False
    required: bool = False
    commas: bool = False
    flags: tuple[str, ...] = ()
    envvar: str | None = None
    keyword: str | None = None
    field: str | None = None
    label: str | None = None

    def __iter__(self) -> Iterator[object]:
        yield from Interval(ge=self.ge, gt=self.gt, le=self.le, lt=self.lt)


@dataclass(frozen=True)
class ColumnOrFile:
    """A column's name or, unless it came from the page, perhaps a file's.

    Where it is neither, it stands for the `model`, if the option takes one.
    """

    name: str
    may_be_file: bool = True
    model: object = None


class Definition(NamedTuple):
    """An option, whole. `kind` is the type of one value, of which it may take `several`."""

    name: str
    option: Option
    kind: Any
    several: bool
    choices: tuple[str, ...]
    default: Any

    def name_in(self, front_end: FrontEnd) -> str:
        """Return its name in a front end, or its flag where that does not offer it."""
        if front_end == "command" or front_end not in self.option.only:
            if self.option.argument:
                return self.option.metavar
            return (*self.option.flags, f"--{self.name.replace('_', '-')}")[0].partition("/")[0]
        return (self.option.keyword if front_end == "library" else self.option.field) or self.name

    def wanted(self) -> str:
        """Say which values it takes."""
        if self.choices:
            return f"one of {listed(self.choices, most=20)}"
        if self.kind not in (int, float):
            return "true or false" if self.kind is bool else "a text"
        own = self.option
        limits = {"at least": own.ge, "above": own.gt, "at most": own.le, "below": own.lt}
        said = " and ".join(f"{word} {at:,}" for word, at in limits.items() if at is not None)
        noun = "a whole number" if self.kind is int else "a number"
        limited = f"{noun} that is {said}" if said else noun
        return f"{limited}, such as {own.example}" if own.example else limited


class Options(BaseModel):
    """Each field is `Annotated` with its `Option`, and has a default.

    The docstring of a subclass is the help of its command. None stands for "not given". A rule on
    several options is a `model_validator` that raises UsageError.
    """

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        defer_build=True,
    )

    def __init__(self, **given: Any) -> None:
        known = self.definitions()
        values = {
            name: _shaped(value, known[name]) if name in known else value
            for name, value in given.items()
            if value is not None
        }
        try:
            super().__init__(**values)
        except ValidationError as error:
            fault = error.errors()[0]
            if isinstance(own := fault.get("ctx", {}).get("error"), UsageError):
                raise own from None
            if (name := str(fault["loc"][0])) not in known:
                raise UsageError(f"There is no option {quoted(name)}. Leave it out.") from None
            raise _refusal(known[name], fault["input"]) from None

    @classmethod
    def definitions(cls, front_end: FrontEnd | None = None) -> dict[str, Definition]:
        """Return the options that a front end offers, or all: a class's own, then its bases'."""
        return {
            own.name: own
            for own in _definitions(cls)
            if front_end is None or front_end in own.option.only
        }

    @classmethod
    def spelled_for(cls, front_end: FrontEnd) -> AbstractContextManager[None]:
        """Write these options as a front end has them, in all that is said meanwhile."""
        names = {own.name: own.name_in(front_end) for own in _definitions(cls)}
        return spelled_for(front_end, names)

    def given(self, *stages: Stage) -> dict[str, Any]:
        """Return the values that the user gave for the options of these stages."""
        own = (d.name for d in _definitions(type(self)) if d.option.stage in stages)
        return {name: getattr(self, name) for name in own if name in self.model_fields_set}


@cache
def _definitions(model: type[Options]) -> tuple[Definition, ...]:
    declared = (name for base in model.__mro__ for name in inspect.get_annotations(base))
    found = []
    for name in dict.fromkeys(name for name in declared if name in model.model_fields):
        field = model.model_fields[name]
        option = next(own for own in field.metadata if isinstance(own, Option))
        kind: Any = field.annotation
        if get_origin(kind) in (Union, UnionType):
            kind = next(own for own in get_args(kind) if own is not NoneType)
        if several := get_origin(kind) is tuple:
            kind = get_args(kind)[0]
        choices = get_args(kind) or tuple(option.choices)
        found.append(Definition(name, option, kind, several, choices, field.default))
    return tuple(found)


def _shaped(value: Any, own: Definition) -> Any:
    """Take one value where several may be given, and a path where a text is."""
    many = own.several and isinstance(value, Iterable) and not isinstance(value, str | Mapping)
    # An estimator may be iterable, as a forest is over its trees.
    if own.option.takes == "model" and not isinstance(value, list | tuple):
        many = False
    values = []
    for each in value if many else [value]:
        plain = os.fspath(each) if isinstance(each, os.PathLike) else each
        # A label may come as a boolean or as NumPy's number.
        if own.kind is str and (isinstance(plain, Number) or getattr(plain, "ndim", None) == 0):
            plain = str(plain)
        if isinstance(plain, str) and not plain and own.option.takes == "file":
            raise UsageError(f"{_subject(own)} is empty. Name a file, or leave it out.")
        if own.option.choices and plain not in own.choices:
            raise _refusal(own, plain)
        values.append(_named(plain, own) if own.kind is ColumnOrFile else plain)
    return tuple(values) if own.several else values[0]


def _named(value: Any, own: Definition) -> Any:
    model = value if own.option.takes.endswith("model") else None
    if isinstance(value, str):
        return ColumnOrFile(value, model=model)
    return ColumnOrFile("", may_be_file=False, model=model) if is_model(model) else value


def is_model(value: object) -> bool:
    """Say whether an object is a function or an estimator, as the library takes for a model."""
    return callable(value) or hasattr(value, "predict")


def _refusal(own: Definition, value: object) -> UsageError:
    shown = quoted(value).strip('"' if own.kind in (int, float) and value != "" else "")
    return UsageError(f"{_subject(own)} is {shown}; give {own.wanted()}.")


def _subject(own: Definition) -> str:
    return named(own.name).removesuffix("=")
