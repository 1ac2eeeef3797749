"""The command that serves the page."""

from typing import Annotated, Literal

import typer

from trueplumb.cli.options import RESULTS, Results, option

_TOKEN = "A secret that every user must give. Needed beyond loopback."  # noqa: S105
_SANDBOX = "auto takes pasted code only if it can be isolated. none runs it with your rights."


def serve(
    *,
    port: Annotated[
        int, typer.Option(metavar="P", min=0, max=65_535, help="The port; 0 takes any free one.")
    ] = 8642,
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="Where to listen.")] = "127.0.0.1",
    token: Annotated[
        str | None, typer.Option(metavar="TEXT", envvar="TRUEPLUMB_TOKEN", help=_TOKEN)
    ] = None,
    replay_only: Annotated[
        bool, typer.Option("--replay-only", help="Show saved runs, and execute nothing.")
    ] = False,
    model: Annotated[
        list[str] | None, option("PROVIDER:NAME", "A model of your own for the page to offer.")
    ] = None,
    sandbox: Annotated[Literal["auto", "none"], typer.Option(help=_SANDBOX)] = "auto",
    results: Results = RESULTS,
) -> None:
    """Run, watch and explore every instrument in a browser.

    trueplumb serve --model openai:llama3.2,base_url=http://127.0.0.1:11434/v1
    """
    from trueplumb.cli.output import say
    from trueplumb.web.server import serve as run
    from trueplumb.web.site import Site

    run(
        Site(results=results, own_models=model or [], sandbox=sandbox, replay_only=replay_only),
        host,
        port,
        token,
        say,
    )
