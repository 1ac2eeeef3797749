"""What makes a function of the library: its keywords, and a run that keeps nothing."""

import functools
import inspect
import warnings
from collections.abc import Callable, Collection
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar

from trueplumb.engine.watcher import Quiet
from trueplumb.errors import CancelledError, StoppedError
from trueplumb.options import Options
from trueplumb.report.report import Report
from trueplumb.runs.options import Saved

if TYPE_CHECKING:
    from trueplumb.runs.instrument import Instrument

_Given = ParamSpec("_Given")
_Result = TypeVar("_Result")
_Options = TypeVar("_Options", bound=Saved)


def keywords(
    options: type[Options], *, only: Collection[str] | None = None
) -> Callable[[Callable[_Given, _Result]], Callable[_Given, _Result]]:
    """Give a function a keyword for each option that it does not declare itself, or `only` some.

    Its `**` parameter gets those that were given, under the options' own names. They are listed
    in its signature and its help, and its messages spell options as keywords.
    """

    def decorate(function: Callable[_Given, _Result]) -> Callable[_Given, _Result]:
        declared = inspect.signature(function)
        own = [p for p in declared.parameters.values() if p.kind is not p.VAR_KEYWORD]
        added = {
            keyword: definition
            for name, definition in options.definitions("library").items()
            if (keyword := definition.name_in("library")) not in declared.parameters
            and not definition.option.argument
            and (only is None or name in only)
        }
        more = [
            inspect.Parameter(keyword, inspect.Parameter.KEYWORD_ONLY, default=definition.default)
            for keyword, definition in added.items()
        ]
        signature = declared.replace(parameters=[*own, *more])

        @functools.wraps(function)
        def call(*args: Any, **given: Any) -> _Result:
            signature.bind(*args, **given)
            by_name: Any = {added[k].name if k in added else k: v for k, v in given.items()}
            with options.spelled_for("library"):
                return function(*args, **by_name)

        lines = "".join(f"\n    {word}: {own.option.help}" for word, own in added.items())
        call.__doc__ = (inspect.getdoc(function) or "") + (lines and f"\n\nKeyword Args:{lines}")
        call.__dict__["__signature__"] = signature
        return call

    return decorate


def report_of(instrument: "Instrument[_Options]", options: _Options) -> Report:
    """Make a run and return its report. Nothing is saved or cached, and nobody is asked."""
    try:
        outcome = instrument.run(options.model_copy(update={"no_save": True}), Quiet())
    except CancelledError:
        raise KeyboardInterrupt from None
    if outcome.error is not None and not isinstance(outcome.error, StoppedError):
        raise outcome.error
    if outcome.stopped:
        stopped = f"The run stopped, and is measured as it stands. {outcome.stopped}"
        warnings.warn(stopped, stacklevel=4)
    return Report(
        outcome.findings.findings,
        lambda found: outcome.dry or instrument.sections(found),
        outcome.source,
    )
