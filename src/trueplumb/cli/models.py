"""The commands about asking models: which there are, and going on with a run."""

import sys
from typing import Annotated

import typer

from trueplumb.cli.groups import Keeping, Output, Terms
from trueplumb.cli.options import (
    Json,
    Run,
    SavePolicy,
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
    from trueplumb.cli.output import print_json, print_sections
    from trueplumb.models.catalogue import catalogue, example_text
    from trueplumb.report.sections import Paragraph, Table

    if example is not None:
        sys.stdout.write(example_text(example))
        return
    found = catalogue()
    if as_json:
        print_json(found)
        return
    providers = [[p["model"], p["what"], p["needs"] or ""] for p in found["providers"]]
    examples = [[e["name"], e["what"]] for e in found["examples"]]
    print_sections(
        [
            Table(["--model", "What it is", "Needs"], providers),
            Table(
                ["Example", "Use it by name, or print it with `trueplumb models NAME`"], examples
            ),
            Paragraph("Options follow a name, as in hf:ORG/MODEL,read=token."),
        ]
    )


def resume(
    run: Run = "latest",
    *,
    terms: Terms,
    limit: Annotated[int | None, option("N", "The run's own limit; it cannot change.")] = None,
    seed: Annotated[int | None, option("N", "The run's own seed; it cannot change.")] = None,
    save_policy: SavePolicy = None,
    output: Output,
    keeping: Keeping,
) -> None:
    """Ask only what a stopped run lacks, and finish it.

    trueplumb resume latest --max-cost-usd 5

    The run keeps its ceiling and its other terms, but for those that you give now.
    """
    from trueplumb.cli.finishing import finish
    from trueplumb.cli.saving import require_place_for_policy
    from trueplumb.cli.watcher import TerminalWatcher
    from trueplumb.runs import asking
    from trueplumb.runs.history import find_run

    require_place_for_policy(save_policy)
    bundle = find_run(run, keeping.results)
    asking.require_same_rows(bundle, seed=seed, limit=limit)
    outcome = asking.resume(bundle, TerminalWatcher(), terms.asking(), save=not keeping.no_save)
    finish(outcome, output, save_policy)
