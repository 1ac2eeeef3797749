"""The command line. Commands import what they need when they run, so that --help is instant."""

import atexit
import gc
import io
import sys
from typing import Annotated

import typer
from typer.core import TyperGroup

from trueplumb.calibration import old_cli
from trueplumb.cli import demo, models, runs, serve
from trueplumb.cli.groups import add_command
from trueplumb.errors import CancelledError, TrueplumbError, UsageError, told
from trueplumb.identity import old_cli
from trueplumb.judge import old_cli
from trueplumb.refactor import old_cli
from trueplumb.stress import old_cli

# The instruments come first in --help, whether they are commands or groups of them.
_FIRST = ("demo", "serve", "calibration", "stress", "identity", "judge", "refactor")


class _Commands(TyperGroup):
    def list_commands(self, _: object) -> list[str]:
        return list(dict.fromkeys([*_FIRST, *self.commands]))


def _version(asked: bool) -> None:
    if asked:
        runs.version()
        raise typer.Exit


app = typer.Typer(
    help="Evidence for claims about AI systems: no figure without its reference.\n\n"
    "Start with: trueplumb demo",
    cls=_Commands,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


@app.callback()
def _before_any(
    _: Annotated[
        bool,
        typer.Option("--version", help="Print the version.", is_eager=True, callback=_version),
    ] = False,
) -> None:
    """Declare the options that come before a command."""


for command in (
    old_cli.calibration,
    demo.demo,
    old_cli.floor,
    old_cli.stress,
    old_cli.generate,
    old_cli.canary,
    old_cli.refactor,
    models.models,
    runs.resume,
    runs.runs,
    runs.show,
    runs.compare,
    runs.verify,
    runs.archive,
    serve.serve,
    runs.version,
):
    add_command(app, command, without=["no_cache"] if command is old_cli.canary else [])
app.add_typer(old_cli.app, name="identity")
app.add_typer(old_cli.app, name="judge")


def main(args: list[str] | None = None) -> None:
    """Run a command. An error about the input is one message and an exit code, not a traceback."""
    # Imports and rows make many objects and few cycles, so collect seldom, and not at the end.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        app(args, prog_name="trueplumb")
    except (TrueplumbError, OSError, MemoryError) as error:
        from trueplumb.cli.output import say

        say(told(error))
        cancelled = isinstance(error, CancelledError)
        sys.exit(2 if isinstance(error, UsageError) else 130 if cancelled else 1)
