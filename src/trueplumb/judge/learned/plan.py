"""A learned judge's part in a plan: its file, its checks, and which of those need no model."""

import os
from collections.abc import Sequence

from trueplumb.errors import UsageError
from trueplumb.evidence.bundle import Bundle
from trueplumb.files.column import name_key
from trueplumb.files.file import read_file
from trueplumb.judge.checks.check import Check
from trueplumb.judge.learned.saved import LEARNED_FILE, Learned, bare_check
from trueplumb.judge.options import JudgeOptions
from trueplumb.phrases import listed
from trueplumb.spelling import named


class Learning:
    """What the options ask of learning. With no judge named, an `earlier` run hands its own on."""

    def __init__(self, options: JudgeOptions, earlier: Bundle | None) -> None:
        self._options, self._learned, self._where = options, None, named("learned")
        self._settings = earlier.record().settings if earlier and options.model is None else None
        if options.learn and options.learned is not None:
            raise UsageError(
                f"A learned judge keeps no conversation, so it cannot learn more. Leave out "
                f"{named('learned')}, and teach a new one with the earlier labels too."
            )
        if isinstance(stated := options.learned, Learned):
            self._learned = stated
        elif isinstance(stated, str | os.PathLike):
            file = read_file(os.fspath(stated))
            self._learned, self._where = Learned.parse(file.data, file.name), file.name
        elif stated is not None:
            raise UsageError(f"Give {named('learned')} a path, or what `judge.learn` returned.")
        elif earlier and self._settings and not options.learn:
            kept = earlier.plan().inputs.get(LEARNED_FILE)
            self._learned = Learned.parse(kept, earlier.name) if kept else None

    def bare_checks(self) -> list[Check]:
        """Return the checks for a run that names none: one for each column of labels."""
        if not self._options.learn:
            return self._learned.bare_checks if self._learned else []
        names = (own.rpartition("=")[0] or own for own in self._options.gold or ["label"])
        return [bare_check(name) for name in dict.fromkeys(map(name_key, names))]

    def unasked(self, checks: Sequence[Check]) -> list[str]:
        """Return the ids of the checks that the learned judge answers alone."""
        options, ids = self._options, [check.id for check in checks if not check.is_exact]
        if self._learned and options.learned is None:
            self._learned = self._learned.of_checks(checks)
        if self._learned:
            lessons = self._learned.lessons
            alone = [id_ for id_ in ids if id_ in lessons and not lessons[id_].stacked]
        elif options.learn and options.model is None:
            has_judge = self._settings and self._settings["models"]
            kept = (self._settings or {}).get("unasked", ()) if has_judge else ids
            alone = [id_ for id_ in ids if id_ in kept]
        else:
            return []
        idle = [key for key in ("model", "context") if getattr(options, key) is not None]
        if alone == ids and (idle := idle + [k for k, own in options.placement.items() if own]):
            raise UsageError(
                f"This learned judge asks no model. Leave out {listed(map(named, idle))}, or "
                f"teach one with {named('model')}, to stack it on that."
            )
        return alone

    def inputs(
        self, checks: Sequence[Check], judge: str | None, context: int | None
    ) -> dict[str, bytes]:
        """Return the plan's copy of the learned judge, if it suits the plan."""
        if self._learned is None:
            return {}
        return {LEARNED_FILE: self._learned.for_run(checks, judge, context, self._where).to_bytes()}
