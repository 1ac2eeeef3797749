"""Commands and their flags, made from the definitions of their options."""

import inspect
from collections import Counter
from collections.abc import Iterator
from typing import Any

import click
from click.core import ParameterSource

from trueplumb import __version__, registry
from trueplumb.cli.commands import COMMANDS, Borrowing
from trueplumb.errors import UsageError
from trueplumb.options import Definition
from trueplumb.runs.command import Command

_METAVARS = {
    "file": "FILE",
    "column": "COL",
    "column or file": "COL|FILE",
    "model": "PROVIDER:NAME",
    "column, file or model": "COL|FILE|MODEL",
}


class _Command(click.Command):
    """One command, of the instrument of that name if it has one."""

    def __init__(self, command: Command, instrument: str | None) -> None:
        super().__init__(command.name.split()[-1], help=inspect.getdoc(command.options))
        self.short_help = (self.help or "").partition("\n")[0]
        self.definition, self._instrument = command, instrument
        own = command.options.definitions("command")
        self.definitions = {name: d for name, d in own.items() if name not in command.without}
        if issubclass(command.options, Borrowing):
            self.definitions |= command.options.borrowed()
        self.params = [_parameter(own) for own in self.definitions.values()]

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Refuse a second file or column where one is taken, since the first would be lost."""
        for flag, times in Counter(self.make_parser(ctx).parse_args(list(args))[2]).items():
            own = self.definitions.get(flag.name or "")
            if times > 1 and own and not own.several and own.option.takes != "value":
                raise UsageError(
                    f"{flag.opts[0]} is given {times} times, and takes one. Choose one."
                )
        return super().parse_args(ctx, args)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """Explain the arguments too."""
        options = (own.option for own in self.definitions.values())
        if arguments := [(own.metavar, own.help) for own in options if own.argument]:
            with formatter.section("Arguments"):
                formatter.write_dl(arguments)
        super().format_options(ctx, formatter)

    def given(self, ctx: click.Context) -> dict[str, Any]:
        """Return the values that the user gave."""
        given = {}
        for name, value in ctx.params.items():
            if ctx.get_parameter_source(name) is not ParameterSource.DEFAULT:
                one_word = self.definitions[name].option.commas and len(value) == 1
                given[name] = value[0].split(",") if one_word else value
        return given

    def invoke(self, ctx: click.Context) -> None:
        """Run the command."""
        from trueplumb.cli.results import perform

        ctx.exit(perform(self.definition, self._instrument, self.given(ctx)))


def _parameter(own: Definition) -> click.Parameter:
    """Values stay texts here, so that every front end has them checked in the same way."""
    option = own.option
    if option.argument:
        shown = option.metavar if option.required else f"[{option.metavar}]"
        count = -1 if own.several else 1
        return click.Argument([own.name], required=option.required, nargs=count, metavar=shown)
    flag = f"--{own.name.replace('_', '-')}"
    flags = option.flags or [f"{flag}/--no-{flag[2:]}" if own.default is True else flag]
    if own.kind is bool:
        return click.Option([own.name, *flags], is_flag=True, help=option.help)
    kind = "|".join(own.choices) or _METAVARS.get(option.takes, "N" if own.kind is int else "TEXT")
    usual = (
        "" if option.required or own.default in (None, "", ()) else f"  [default: {own.default}]"
    )
    return click.Option(
        [own.name, *flags],
        metavar=option.metavar or kind,
        multiple=own.several,
        required=option.required,
        envvar=option.envvar,
        help=option.help + usual,
    )


def _commands(wanted: str | None = None) -> Iterator[tuple[Command, str | None]]:
    """Yield each command with its instrument. Looking for one imports as few as may be."""
    if wanted in registry.PACKAGES:
        yield from ((command, wanted) for command in registry.commands(wanted))
    elif own := [command for command in COMMANDS if command.name == wanted]:
        yield own[0], None
    else:
        yield from ((command, None) for command in COMMANDS[:2])
        for name in registry.PACKAGES:
            yield from ((command, name) for command in registry.commands(name))
        yield from ((command, None) for command in COMMANDS[2:])


class _Group(click.Group):
    """The commands whose names start with some words."""

    def __init__(self, words: list[str], **more: Any) -> None:
        super().__init__(words[-1] if words else "trueplumb", **more)
        self._words = words

    def list_commands(self, _: click.Context) -> list[str]:
        """Name what may come next."""
        names = (command.name.split() for command, _ in _commands(*self._words[:1]))
        depth = len(self._words)
        return list(dict.fromkeys(own[depth] for own in names if own[:depth] == self._words))

    def get_command(self, _: click.Context, name: str) -> click.Command | None:
        """Return the command or the group of that name."""
        words, below = [*self._words, name], []
        for command, instrument in _commands(words[0]):
            if (own := command.name.split()) == words:
                return _Command(command, instrument)
            if own[: len(words)] == words:
                below.append(own[-1])
        if not below:
            return None
        said = f"Its commands: {', '.join(below)}." if self._words else registry.question(name)
        return _Group(words, help=said, short_help=said)


command_line = click.version_option(
    __version__, message="trueplumb %(version)s", help="Print the version."
)(
    _Group(
        [],
        help="Evidence for claims about AI systems: no figure without its reference.\n\n"
        "Start with: trueplumb demo",
        context_settings={"help_option_names": ["-h", "--help"]},
    )
)
