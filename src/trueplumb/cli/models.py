"""The command that lists the models."""

import sys
from typing import Annotated

import typer

from trueplumb.cli.options import (
    Json,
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
