"""Options that always come together. A command takes each group as one parameter."""

import functools
import inspect
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass, is_dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from typer.core import TyperCommand

from trueplumb.cli.options import RESULTS, Gate, Group, Json, Results, option
from trueplumb.errors import UsageError

if TYPE_CHECKING:
    from trueplumb.runs.runner import Asking


@dataclass(frozen=True)
class Output:
    """How a result is told."""

    as_json: Json = False
    gate: Gate = False
    junit: Annotated[Path | None, option("FILE", "Write the verdicts as JUnit XML too.")] = None
    summary: Annotated[Path | None, option("FILE", "Write Markdown for a pull request too.")] = None

    def __post_init__(self) -> None:
        """Refuse a file that could not be written, before anything is spent."""
        if self.junit or self.summary:
            from trueplumb.cli.ci_files import require_place_for_ci

            require_place_for_ci(self.junit, self.summary)


@dataclass(frozen=True)
class Keeping:
    """Where a run is kept."""

    results: Results = RESULTS
    no_save: Annotated[bool, typer.Option("--no-save", help="Keep no run.")] = False

    @property
    def folder(self) -> Path | None:
        """The folder for the new run, if it is to be kept."""
        return None if self.no_save else self.results


@dataclass(frozen=True)
class Grouping:
    """Which rows are not independent."""

    group: Group = None
    no_group: Annotated[
        bool, typer.Option("--no-group", help="Make no groups of repeated ids or texts.")
    ] = False

    @property
    def choice(self) -> str | Literal[False] | None:
        """The column, False for no groups, or None to find them."""
        if self.no_group and self.group is not None:
            raise UsageError("Give --group or --no-group, not both.")
        return False if self.no_group else self.group


@dataclass(frozen=True)
class Placement:
    """Where a model runs."""

    base_url: Annotated[str | None, option("URL", "The model's server, if not its vendor's.")] = (
        None
    )
    device: Annotated[str | None, option("NAME", "Where a checkpoint runs: cpu, cuda, mps.")] = None

    @property
    def options(self) -> dict[str, str | None]:
        """These, as the options of every model that takes them."""
        return {"base_url": self.base_url, "device": self.device}


@dataclass(frozen=True)
class Terms:
    """The terms on which models are asked."""

    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show the requests and their cost; send nothing.")
    ] = False
    max_cost_usd: Annotated[
        float | None, option("USD", "A ceiling on what the whole run may cost.")
    ] = None
    yes: Annotated[
        bool, typer.Option("--yes", "-y", help="Agree to paid work with no ceiling.")
    ] = False
    prices: Annotated[
        str | None, option("FILE", "Your own prices; see `trueplumb models prices`.")
    ] = None
    concurrency: Annotated[int | None, option("N", "The most requests open at once (8).")] = None
    timeout: Annotated[float | None, option("S", "The seconds to wait for a reply (60).")] = None
    no_cache: Annotated[bool, typer.Option("--no-cache", help="Ask afresh, and cache nothing.")] = (
        False
    )
    cluster: Annotated[
        str | None, option("ADDRESS", "Ask on a Dask cluster, or on a `local` one.")
    ] = None

    def asking(self) -> "Asking":
        """Return these as `runs` takes them."""
        from trueplumb.engine.limits import Changes
        from trueplumb.runs.runner import Asking

        changes = Changes(**{name: getattr(self, name) for name in Changes._fields})
        return Asking(changes, self.dry_run, self.cluster)


class _Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Refuse a second file or column where one is taken, since the first would be lost."""
        given = Counter(self.make_parser(ctx).parse_args(list(args))[2])
        for own, times in given.items():
            if times > 1 and not own.multiple and own.metavar in ("COL", "FILE", "COL|FILE"):
                raise UsageError(
                    f"{own.opts[0]} is given {times} times, and takes one. Choose one."
                )
        return super().parse_args(ctx, args)


def add_command(
    app: typer.Typer, command: Callable[..., None], *, without: Collection[str] = ()
) -> None:
    """Add a command, with an option for each field of the dataclasses that it takes.

    The fields named in `without` are not offered, and keep their defaults.
    """
    parameters, groups = [], {}
    for own in inspect.signature(command).parameters.values():
        if isinstance(group := own.annotation, type) and is_dataclass(group):
            fields = [
                f for f in inspect.signature(group).parameters.values() if f.name not in without
            ]
            groups[own.name] = (group, [field.name for field in fields])
            parameters += fields
        else:
            parameters.append(own)

    @functools.wraps(command)
    def flat(**given: Any) -> None:
        made = {
            name: group(**{field: given.pop(field) for field in fields})
            for name, (group, fields) in groups.items()
        }
        command(**given, **made)

    by_name = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in parameters]
    flat.__dict__["__signature__"] = inspect.Signature(by_name)
    flat.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    app.command(cls=_Command, short_help=(command.__doc__ or "").partition("\n")[0])(flat)
