"""A request's fields, from the definitions of the options. It names uploads and runs, no paths."""

from contextlib import suppress
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from trueplumb import registry
from trueplumb.errors import UsageError
from trueplumb.options import ColumnOrFile, Definition, Options
from trueplumb.phrases import listed, quoted
from trueplumb.spelling import named
from trueplumb.web import uploads
from trueplumb.web.models import allowed_model
from trueplumb.web.results import path_in_run
from trueplumb.web.site import RefusalError, Site

# With a limit on its length, a string is also checked to be Unicode.
_Text = Annotated[str, Field(max_length=2**20)]
_Value = bool | int | Annotated[float, Field(allow_inf_nan=False)] | _Text
Fields = dict[_Text, _Value | list[_Value] | None]
_RUN = "run:"


class Work(BaseModel):
    """What a worker is to do, with the instrument or the runs that it `names`."""

    kind: Literal["run", "demo", "compare", "resume", "revise"]
    names: tuple[str, ...]
    fields: Fields = {}


class Pair(BaseModel):
    """Two runs to compare on the rows that they share. With no `tolerance`, their own is used."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, str_max_length=2**20)

    compare: tuple[str, str]
    tolerance: float | None = None


def instrument_in(order: Fields) -> tuple[str, Fields]:
    """Return the instrument that an order names, and its other fields."""
    offered = registry.on_the_page()
    if not isinstance(name := order.get("instrument"), str) or name not in offered:
        raise UsageError(f"Give `instrument` as one of {listed(offered, most=20)}.")
    return name, {field: value for field, value in order.items() if field != "instrument"}


def order_options(name: str, fields: Fields, site: Site, **more: Any) -> Any:
    """Return the options of a run that the page starts, with the server's own."""
    options = registry.options(name)
    with options.spelled_for("page"):
        values = values_of(options, fields, site, runs=registry.page(name).takes_runs(fields))
        for own in options.definitions("page").values():
            if own.option.required and not values.get(own.name):
                raise UsageError(f"Give {named(own.name)}. {own.option.help}")
        checked = site.served_options(name, **values, **more)
        for own in options.definitions("page").values():
            if (most := own.option.page_le) and (getattr(checked, own.name) or 0) > most:
                raise UsageError(
                    f"{named(own.name)} is at most {most:,} here. The command takes more."
                )
        return checked


def values_of(
    options: type[Options], fields: Fields, site: Site, *, runs: bool = False
) -> dict[str, Any]:
    """Take the fields that the page offers, and put a path for each upload, or of the `runs`."""
    offered = {own.name_in("page"): own for own in options.definitions("page").values()}
    if unknown := [quoted(field) for field in fields if field not in offered]:
        raise UsageError(f"There is no field {listed(unknown)} here. Leave it out.")
    values: dict[str, Any] = {}
    for field, given in fields.items():
        own = offered[field]
        if isinstance(given, list) and not own.several:
            raise UsageError(f"{named(own.name)} takes one value. Give one.")
        if isinstance(given, list):
            values[own.name] = [_value(own, each, site, runs) for each in given]
        elif given is not None and (given != "" or own.option.takes == "code"):
            values[own.name] = _value(own, given, site, runs)
    return values


def _value(own: Definition, given: object, site: Site, runs: bool) -> object:
    match own.option.takes:
        case "file" if runs and str(given).startswith(_RUN):
            return str(path_in_run(site.results, str(given).removeprefix(_RUN)))
        case "file":
            return str(uploads.path_of(site.uploads, str(given)))
        case "model":
            return allowed_model(site, str(given))
        case "column or file" | "column, file or model":
            if uploads.is_kept(site.uploads, str(given)):
                return ColumnOrFile(str(uploads.path_of(site.uploads, str(given))))
            with suppress(RefusalError):
                return ColumnOrFile(str(given), False, model=allowed_model(site, str(given)))
            return ColumnOrFile(str(given), may_be_file=False)
    return given


def form_of(name: str) -> dict[str, Any]:
    """Describe an instrument and its fields, for the page to draw."""
    return {
        "name": name,
        "question": registry.question(name),
        "has_script": (registry.folder(name) / "static" / "page.js").is_file(),
        "has_style": (registry.folder(name) / "static" / "page.css").is_file(),
        "options": [_field(own) for own in registry.options(name).definitions("page").values()],
    }


def _field(own: Definition) -> dict[str, Any]:
    option = own.option
    return {
        "name": own.name_in("page"),
        "flag": own.name_in("command") if "command" in option.only else "",
        "label": option.label or own.name.replace("_", " ").capitalize(),
        "help": option.help,
        "takes": option.takes,
        "type": {bool: "switch", int: "integer", float: "number"}.get(own.kind, "text"),
        "several": own.several,
        "choices": own.choices,
        "default": own.default,
        "min": option.gt if option.ge is None else option.ge,
        "max": option.page_le or option.le or option.lt,
    }
