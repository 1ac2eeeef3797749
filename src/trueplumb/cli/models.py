"""The commands about asking models: which there are, and going on with a run."""

import json
import sys
from typing import Annotated

import typer

from trueplumb.cli.options import (
    RESULTS,
    Cluster,
    Concurrency,
    DryRun,
    Gate,
    Json,
    MaxCost,
    NoCache,
    NoSave,
    Prices,
    Results,
    Run,
    SavePolicy,
    Timeout,
    Yes,
    option,
)


def models(
    example: Annotated[
        str | None,
        typer.Argument(metavar="[EXAMPLE]", help="A packaged file to print.", show_default=False),
    ] = None,
    *,
    as_json: Json = False,
) -> None:
    """List the providers, plug-ins and packaged examples, or print one example.

    trueplumb models http:template > service.yaml
    """
    from trueplumb.cli.output import print_sections
    from trueplumb.models.catalogue import catalogue, example_text
    from trueplumb.report.sections import Paragraph, Table

    if example is not None:
        sys.stdout.write(example_text(example))
        return
    found = catalogue()
    if as_json:
        sys.stdout.write(json.dumps({"format": 1, **found}, indent=1) + "\n")
        return
    providers = [[p["model"], p["what"], p["needs"] or ""] for p in found["providers"]]
    examples = [[e["name"], e["what"]] for e in found["examples"]]
    print_sections(
        [
            Table(["--model", "What it is", "Needs"], providers),
            Table(
                ["Example", "Use it by name, or print it with `trueplumb models NAME`"], examples
            ),
            Paragraph("Options follow a name, as in hf:ORG/MODEL,read=token. See docs/models.md."),
        ]
    )


def resume(
    run: Run = "latest",
    *,
    dry_run: DryRun = False,
    max_cost_usd: MaxCost = None,
    yes: Yes = False,
    prices: Prices = None,
    concurrency: Concurrency = None,
    timeout: Timeout = None,
    no_cache: NoCache = False,
    cluster: Cluster = None,
    limit: Annotated[int | None, option("N", "The run's own limit; it cannot change.")] = None,
    seed: Annotated[int | None, option("N", "The run's own seed; it cannot change.")] = None,
    save_policy: SavePolicy = None,
    as_json: Json = False,
    gate: Gate = False,
    results: Results = RESULTS,
    no_save: NoSave = False,
) -> None:
    """Ask only what a stopped run lacks, and finish it.

    trueplumb resume latest --max-cost-usd 5

    The run keeps its ceiling and its other terms, but for those that you give now.
    """
    from trueplumb.cli.output import finish, require_place_for_policy
    from trueplumb.cli.watcher import TerminalWatcher
    from trueplumb.engine.terms import Changes
    from trueplumb.runs import asking
    from trueplumb.runs.history import find_run

    require_place_for_policy(save_policy)
    bundle = find_run(run, results)
    asking.require_same_rows(bundle, seed=seed, limit=limit)
    terms = Changes(max_cost_usd, yes, prices, concurrency, timeout, no_cache)
    how = asking.Asking(terms, dry_run, cluster)
    outcome = asking.resume(bundle, TerminalWatcher(), how, save=not no_save)
    finish(outcome, as_json=as_json, gate=gate, save_policy=save_policy)
