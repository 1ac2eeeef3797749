"""The command line. A command's work is imported when it runs, so that --help is quick."""

import atexit
import gc
import io
import sys

from trueplumb.cli.parser import command_line
from trueplumb.errors import CancelledError, TrueplumbError, UsageError, told


def main(args: list[str] | None = None) -> None:
    """Run a command. An error about the input is one message and an exit code, not a traceback."""
    # Imports and rows make many objects and few cycles, so collect seldom, and not at the end.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        command_line(args, prog_name="trueplumb")
    except (TrueplumbError, OSError, MemoryError) as error:
        from trueplumb.cli.output import say

        say(told(error))
        cancelled = isinstance(error, CancelledError)
        sys.exit(2 if isinstance(error, UsageError) else 130 if cancelled else 1)
