"""The commands that fit an identity model, and score archives against it."""

from typing import Annotated

import typer

from trueplumb.cli.groups import Keeping, Output, add_command
from trueplumb.cli.options import Group, Seed, Sheet, option
from trueplumb.identity import old_cli_corpus
from trueplumb.identity import old_cli_rulings as rulings
from trueplumb.identity.old_cli_options import (
    Far,
    Item,
    Kind,
    ModelOut,
    OneTask,
    Response,
    Rulings,
    Sidecars,
    Sources,
    Version,
)

app = typer.Typer(
    help="Did the model that an archive is credited to write it?\n\n"
    "Start with: trueplumb demo identity",
    no_args_is_help=True,
)


def fit(
    archives: Sources,
    *,
    out: ModelOut,
    version: Version = 1,
    task: OneTask = None,
    far: Far = 0.01,
    response: Response = None,
    item: Item = None,
    group: Group = None,
    kind: Kind = None,
    sidecars: Sidecars = None,
    sheet: Sheet = None,
    output: Output,
    keeping: Keeping,
    seed: Seed = 0,
) -> None:
    """Learn a set of routes from archives whose producers you trust.

    trueplumb identity fit big=big.jsonl small=small.jsonl --out routes.model
    """
    from trueplumb.cli.output import say
    from trueplumb.cli.results import finish
    from trueplumb.identity.archives import Reading
    from trueplumb.identity.columns import Named
    from trueplumb.identity.settings import Settings
    from trueplumb.identity.start import fit_and_save, named_archives
    from trueplumb.metrics.settings import MeasureSettings

    reading = Reading(named=Named(response, item, group, kind=kind), sidecars=sidecars, sheet=sheet)
    settings = Settings(far, measure=MeasureSettings(seed=seed))
    opened = (archive for _, archive in named_archives(archives, reading, task))
    outcome = fit_and_save(opened, out, version, settings, keeping.folder, say)
    finish(outcome, output)


def score(
    archives: Sources,
    *,
    against: Annotated[str, option("MODEL", "A fitted model, or an earlier archive of the route.")],
    route: Annotated[
        str | None, option("NAME", "The route that the archive is credited to.")
    ] = None,
    window: Annotated[str | None, option("START/END", "When it was collected, or a name.")] = None,
    task: Annotated[str | None, option("NAME", "The model's task to score against.")] = None,
    far: Far = 0.01,
    fraction: Annotated[
        float, typer.Option(metavar="F", help="A pass claims a substituted share below this.")
    ] = 0.25,
    drift: Annotated[
        float, typer.Option(metavar="D", help="On the same items, the share that may change.")
    ] = 0.1,
    alpha: Annotated[
        float, typer.Option(metavar="A", help="How often a pass, or a bound, may be wrong.")
    ] = 0.05,
    response: Response = None,
    item: Item = None,
    group: Group = None,
    kind: Kind = None,
    time: Annotated[str | None, option("COL", "The column of times.")] = None,
    sidecars: Sidecars = None,
    sheet: Sheet = None,
    rulings: Rulings = None,
    output: Output,
    keeping: Keeping,
    seed: Seed = 0,
) -> None:
    """Rule on each route and window: SAME-PRODUCER, SUBSTITUTED or UNDETERMINED.

    trueplumb identity score june.jsonl --against routes.model --route big
    """
    from trueplumb.cli.output import say
    from trueplumb.cli.results import finish
    from trueplumb.identity.archives import Reading
    from trueplumb.identity.columns import Named
    from trueplumb.identity.ruling_commands import store_to_write
    from trueplumb.identity.settings import Settings
    from trueplumb.identity.start import keep_rulings, score_archives
    from trueplumb.metrics.settings import MeasureSettings

    reading = Reading(route, window, Named(response, item, group, time, kind), sidecars, sheet)
    settings = Settings(far, fraction, drift, MeasureSettings(alpha=alpha, seed=seed))
    store = store_to_write(rulings, keeping.results, save=not keeping.no_save)
    outcome = score_archives(archives, against, reading, task, settings, keeping.folder, say)
    if store is not None:
        keep_rulings(outcome, store, say)
    finish(outcome, output)


for command in (
    fit,
    score,
    rulings.certify,
    rulings.verify,
    rulings.rulings,
    rulings.supersede,
    old_cli_corpus.gate,
):
    add_command(app, command)
app.add_typer(old_cli_corpus.app, name="corpus")
