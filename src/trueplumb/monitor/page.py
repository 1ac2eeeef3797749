"""What the monitor adds to the page: a preview that leaves the watch as it was."""

from contextlib import closing

from trueplumb.monitor.options import MonitorOptions
from trueplumb.monitor.watch.folder import Watch
from trueplumb.runs.page import Page, Preview


class _Page(Page):
    def preview(self, _: object, options: MonitorOptions, preview: Preview, /) -> None:
        """Read the files into a watch of their own, and say how."""
        with closing(Watch(options, None)) as watch:
            notes = watch.add(options.model_copy(update={"labels": ()}), are_new=False)
        read = [note for note in notes if note.startswith("Read as")]
        preview.read_as = " ".join(dict.fromkeys(read)) or None
        preview.notes = [note for note in dict.fromkeys(notes) if note not in read]


PAGE = _Page()
