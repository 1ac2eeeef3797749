"""A terminal that waits for a run: its progress bar, its question, and Ctrl-C."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from trueplumb.cli.output import say
from trueplumb.engine.watcher import Advance, Watcher
from trueplumb.phrases import counted, dollars, shortened
from trueplumb.report.sections import visible


class TerminalWatcher(Watcher):
    """Shows a bar in a terminal, and one line elsewhere."""

    def say(self, message: str) -> None:
        """Write a note."""
        say(message)

    def confirm(self, question: str) -> bool | None:
        """Ask on the terminal, if there is one."""
        if not (sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()):
            return None
        sys.stderr.write(f"{visible(question)} [y/N] ")
        sys.stderr.flush()
        return sys.stdin.readline().strip().lower() in ("y", "yes")

    @contextmanager
    def progress(self, title: str, total: int) -> Iterator[Advance]:
        """Follow a job. Meanwhile, a first Ctrl-C ends it in order, and a second at once."""
        console = Console(stderr=True)
        with self._stopping_in_order():
            if not console.is_terminal:
                say(f"{title}: {counted(total, 'request')}.")
                yield lambda *_: None
                return
            columns = (
                TextColumn("{task.description}", markup=False),
                BarColumn(),
                MofNCompleteColumn(),
                TextColumn("{task.fields[spent]}"),
                TimeRemainingColumn(compact=True),
                TextColumn("left"),
            )
            with Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
                task = bar.add_task(visible(shortened(title, 40)), total=total, spent="")
                yield lambda done, usd: bar.update(
                    task, advance=done, spent="" if usd is None else f"{dollars(usd)} spent"
                )

    @contextmanager
    def _stopping_in_order(self) -> Iterator[None]:
        def stop(*_: object) -> None:
            if self.cancelled:
                raise KeyboardInterrupt
            self.cancelled = True

        main = threading.current_thread() is threading.main_thread()
        before = {n: signal.signal(n, stop) for n in (signal.SIGINT, signal.SIGTERM) if main}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)
