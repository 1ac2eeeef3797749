"""Hold the public surface to surface.txt: every name, argument, flag and route that is promised.

A line may be added there. None that was released may go, or change so that a caller breaks.
`python -m tests.test_surface` prints today's.
"""

import importlib
import inspect
import pkgutil
from pathlib import Path

import click
from pydantic import BaseModel

import trueplumb
from trueplumb import registry
from trueplumb.cli.parser import command_line
from trueplumb.evidence.findings import Finding, Floor
from trueplumb.report.report import Report
from trueplumb.runs.options import Asking
from trueplumb.web import api, schemas

LISTED = Path(__file__).with_name("surface.txt")


def call(function):
    signature = inspect.signature(function)
    bare = [
        p.replace(annotation=p.empty) for p in signature.parameters.values() if p.name != "self"
    ]
    return str(inspect.Signature(bare))


def members(name, kind):
    fields = [*getattr(kind, "model_fields", ()), *getattr(kind, "_fields", ())]
    fields += [field for field in getattr(kind, "__dataclass_fields__", ()) if field[0] != "_"]
    yield f"{name}: {', '.join(fields)}" if fields else name
    for own in vars(kind):
        if own[0] != "_" and own not in fields and not hasattr(BaseModel, own):
            member = getattr(kind, own)
            yield f"{name}.{own}{call(member) if callable(member) else ''}"


def is_promised(name):
    return name[0] != "_" or name in ("__contains__", "__getitem__", "__iter__", "_repr_html_")


def library():
    tops = [f"trueplumb.{m.name}" for m in pkgutil.iter_modules(trueplumb.__path__)]
    tops.append("trueplumb.calibration.estimator")
    for module in map(importlib.import_module, ["trueplumb", *(t for t in tops if "__" not in t)]):
        for own in getattr(module, "__all__", ()):
            name, thing = f"{module.__name__}.{own}", getattr(module, own)
            if inspect.isclass(thing):
                yield from members(name, thing)
            else:
                yield name + (call(thing) if callable(thing) else "")
    yield f"a returned Report: {', '.join(filter(is_promised, dir(Report([], None))))}"
    for returned in (Finding, Floor):
        yield from members(f"a returned {returned.__name__}", returned)


def commands(command, name):
    if isinstance(command, click.Group):
        for own in command.list_commands(None):
            yield from commands(command.get_command(None, own), f"{name} {own}")
        return
    words = [word for p in command.params for word in (*p.opts, *p.secondary_opts)]
    flags = sorted(word for word in words if word[0] == "-")
    yield " ".join([name, *(word.upper() for word in words if word[0] != "-"), *flags])


def routes():
    def fields(options, *stages):
        offered = options.definitions("page").values()
        return ", ".join(sorted(d.name_in("page") for d in offered if d.option.stage in stages))

    for route in api.api_routes(None, None, None, None).routes:
        yield f"{' '.join(sorted(route.methods))} {route.path}"
    for name in registry.on_the_page():
        yield f"an order of {name}: {fields(registry.options(name), 'plan', 'derive')}"
        yield f"a revision of {name}: {fields(registry.options(name), 'derive') or 'nothing'}"
        yield from (f"a download of {name}: {own}" for own in registry.page(name).downloads)
    yield f"a comparison: {', '.join(schemas.Pair.model_fields)}"
    yield f"a resumption: {fields(Asking, 'plan')}"


def surface():
    return [*library(), *commands(command_line, "$ trueplumb"), *routes()]


def test_the_public_surface_is_the_listed_one():
    assert surface() == LISTED.read_text("utf-8").splitlines()


if __name__ == "__main__":
    print(*surface(), sep="\n")
