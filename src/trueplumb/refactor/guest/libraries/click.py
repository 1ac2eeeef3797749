"""Run a click or Typer command, and list what it takes. Help and usage are documentation."""

import enum
import inspect
import sys
import typing
from collections.abc import Iterator
from typing import Any

from ..descriptions import Seen
from .outline import About, as_words, name_of

_TYPES = {"int": "integer", "integer": "integer", "float": "number", "uuid": "uuid"}
_TYPES |= {"bool": "boolean", "boolean": "boolean", "datetime": "date", "directory": "folder"}
_TYPES |= dict.fromkeys(("path", "file", "filename", "filetext", "filebinaryread"), "path")
# Whatever else a parameter, its type or a command holds is documentation.
_OF_PARAMETERS = "opts secondary_opts required nargs multiple default envvar prompt is_flag count"
_OF_PARAMETERS += " flag_value is_eager confirmation_prompt hide_input min max"
_OF_COMMANDS = "context_settings invoke_without_command chain no_args_is_help add_help_option"


class ClickSteps:
    """Typer has its own copy of click, so classes are known by their names."""

    def __init__(self, see: Any) -> None:
        self._see = see
        for name in ("click", "typer._click"):
            if terminal := sys.modules.get(f"{name}.termui"):
                see.replace(terminal, "hidden_prompt_func", input)
                see.replace(sys.modules[f"{name}.core"].Context, "get_help", lambda _: "<help>")

    def run(self, command: Any, /, *words: Any) -> Seen:
        """Run a command with these words. An exit code but 0 is raised."""
        command = _command(command)

        def main() -> None:
            try:
                with command.make_context("program", as_words(words), color=True) as context:
                    command.invoke(context)
            except (Exception, SystemExit) as error:
                if code := _exit_code(error):
                    raise SystemExit(code) from None

        seen: Seen = self._see.into("exit", main)
        return seen

    def entries(self, root: Any) -> Iterator[About]:
        """Yield each command, with the groups that lead to it."""
        waiting: list[list[tuple[str, Any]]] = [[("", _command(root))]]
        for chain in waiting:
            command = chain[-1][1]
            waiting += [[*chain, own] for own in getattr(command, "commands", {}).items()]
            parameters = [own for _, level in chain for own in level.params]
            used = [*(level.callback for _, level in chain[:-1]), type(command)]
            used += [part for p in parameters for part in (p.callback, type(getattr(p, "type", p)))]
            declared = {"command": self._held(command, _OF_COMMANDS.split())}
            for at, own in enumerate(command.params):
                declared[own.opts[0] if _is_option(own) else f"argument {at + 1}"] = self._told(own)
            yield {
                "function": name_of(command.callback),
                "uses": [*map(name_of, used)],
                "key": " ".join(name for name, _ in chain).strip(),
                "levels": [(n, [*map(_about, filter(_is_used, own.params))]) for n, own in chain],
                "declared": declared,
            }

    def _told(self, parameter: Any) -> str:
        names = _OF_PARAMETERS.split() if _is_option(parameter) else _OF_PARAMETERS.split()[2:]
        kind = getattr(parameter, "type", None) or parameter.type_descriptor.parameter_info
        documents = ("help", "show", "rich", "metavar", "hidden", "param_decls", "default", "_")
        settings = self._held(kind, [name for name in vars(kind) if not name.startswith(documents)])
        callback = name_of(parameter.callback)
        return f"{self._held(parameter, names)} {_about(parameter)['schema']} {settings} {callback}"

    def _held(self, owner: Any, names: list[str]) -> str:
        return str(self._see.text({name: getattr(owner, name, None) for name in names}))


def _command(root: Any) -> Any:
    if hasattr(root, "make_context"):
        return root
    typer = sys.modules["typer"]
    if not isinstance(app := root, typer.Typer):
        (app := typer.Typer()).command()(root)
    return typer.main.get_command(app)


def _exit_code(error: Any) -> Any:
    """End as the command's own `main` would."""
    kinds = {
        own.__name__ for own in type(error).__mro__ if own.__module__.startswith(("click", "typer"))
    }
    if isinstance(error, SystemExit):
        return error.code
    if "Abort" in kinds or isinstance(error, EOFError):
        return 1
    if not kinds & {"Exit", "ClickException"}:
        raise error
    if "ClickException" in kinds and "UsageError" not in kinds:
        error.show()
    return error.exit_code


def _is_option(parameter: Any) -> bool:
    return bool(parameter.param_type_name == "option")


def _is_used(parameter: Any) -> bool:
    return not parameter.name.endswith("_completion") and parameter.name not in ("help", "version")


def _about(parameter: Any) -> About:
    is_flag = getattr(parameter, "is_flag", False) or getattr(parameter, "count", False)
    if kind := getattr(parameter, "type", None):
        kinds = getattr(kind, "types", [kind] * max(parameter.nargs, 1))
    else:
        hint = parameter.type_descriptor.annotation
        inner = [own for own in typing.get_args(hint) if own not in (type(None), ...)]
        kinds = [hint] if typing.get_origin(hint) is typing.Literal else inner or [hint]
    schemas = [_schema(own, parameter) for own in kinds]
    variable = parameter.envvar
    return {
        "name": parameter.name,
        "flags": [*parameter.opts, *parameter.secondary_opts] if _is_option(parameter) else [],
        "schema": [] if is_flag else schemas,
        "needed": parameter.required,
        "many": parameter.multiple or parameter.nargs < 0 or getattr(parameter, "count", False),
        "variable": variable if isinstance(variable, str) else next(iter(variable or ()), None),
        "asks": bool(getattr(parameter, "prompt", None)),
    }


def _schema(kind: Any, parameter: Any) -> About:
    choices = getattr(kind, "choices", None) or typing.get_args(kind)
    if inspect.isclass(kind) and issubclass(kind, enum.Enum):
        choices = [own.value for own in kind]
    if choices:
        return {"enum": [own.name if isinstance(own, enum.Enum) else str(own) for own in choices]}
    name = getattr(kind, "__name__", None) or getattr(kind, "name", "")
    is_written = "w" in getattr(kind, "mode", "") or "Write" in name
    schema = {"type": "output" if is_written else _TYPES.get(name.lower().split(" ")[0], "string")}
    for word, own in (("minimum", "min"), ("maximum", "max"), ("default", "default")):
        value = getattr(kind, own, getattr(parameter, own, None))
        schema |= {word: value} if isinstance(value, (int, float, str)) else {}  # type: ignore[dict-item]
    return schema
