"""Hold docs/commands.md to the definitions of the options. `make reference` writes it."""

from collections import defaultdict
from itertools import groupby
from pathlib import Path

import click

from trueplumb.cli.parser import command_line

PAGE = Path(__file__).parents[1] / "docs" / "commands.md"
HEAD = """# Commands and options

<!-- Written by `make reference` from the options' definitions. Edit those, not this page. -->

`trueplumb COMMAND --help` prints the same. A default is in parentheses, and `...` marks an option that can be
repeated. In the [library](library.md) and the [API](api.md), `--max-error` is `max_error`."""
SHARED = "Shared options"


def commands(group=command_line, words=()):
    for name in group.list_commands(None):
        command = group.get_command(None, name)
        if isinstance(command, click.Group):
            yield from commands(command, (*words, name))
        else:
            yield " ".join((*words, name)), command


def row(parameter, definition):
    """Return an option's flag, and its line of a table."""
    option = definition.option
    flag = option.metavar if option.argument else parameter.opts[0]
    shown = f"`{flag}`"
    if not option.argument:
        shown = ", ".join(f"`{own}`" for own in (*parameter.opts, *parameter.secondary_opts))
        if not parameter.is_flag:
            shown += f" {parameter.metavar}{'...' if parameter.multiple else ''}"
    meaning, default = option.help, definition.default
    if not option.required and default is not False and default not in (None, "", ()):
        meaning = f"{meaning[:-1]} ({'on' if default is True else default})."
    notes = {
        "Required.": option.required and not option.argument,
        f"Or set `{option.envvar}`.": option.envvar,
        f"In Python: `{option.keyword}`.": option.keyword,
    }
    meaning = " ".join([meaning, *(note for note, applies in notes.items() if applies)])
    return flag, "| {} | {} |".format(shown.replace("|", " \\| "), meaning)


def description(text):
    """Yield a command's help, with its examples as code."""
    for is_code, parts in groupby(text.split("\n\n"), lambda part: part.startswith("trueplumb ")):
        own = list(parts)
        yield from ["\n".join(["```sh", *own, "```"])] if is_code else own


def table(lines):
    return ["\n".join(["| Option | Meaning |", "|---|---|", *lines])] if lines else []


def reference():
    """Return the page, on which each option is explained once."""
    found = {
        name: (command.help, list(map(row, command.params, command.definitions.values())))
        for name, command in commands()
    }
    users = defaultdict(list)
    for name, (_, rows) in found.items():
        for own in rows:
            users[own].append(name)

    def home_of(names):
        if len({name.split()[0] for name in names}) > 4:
            return SHARED
        return max(names, key=lambda name: len(found[name][1]))

    home = {own: home_of(names) for own, names in users.items()}
    parts = [HEAD]
    for name, (text, rows) in found.items():
        flags = defaultdict(list)
        for own in rows:
            flags[home[own]].append(f"`{own[0]}`")
        parts += [f"## {name}", *description(text)]
        parts += table([own[1] for own in rows if home[own] == name])
        parts += [
            f"From [{other.lower()}](#{other.lower().replace(' ', '-')}): {', '.join(own)}."
            for other, own in flags.items()
            if other != name
        ]
    parts += [f"## {SHARED}", *table([own[1] for own in sorted(home) if home[own] == SHARED])]
    return "\n\n".join(parts) + "\n"


def test_the_reference_is_current():
    assert reference() == PAGE.read_text("utf-8"), "Run `make reference`."


def test_the_reference_lists_each_commands_own_flags():
    sections = dict(part.split("\n", 1) for part in reference().split("\n## ")[1:])
    assert "| `--port` N | The port; 0 takes any free one (8642). |" in sections["serve"]
    assert "`--gate`" in sections["judge run"]
    assert "`--gate`" not in sections["judge plan"]
    assert "| `--gate` |" in sections[SHARED]


if __name__ == "__main__":
    PAGE.write_text(reference(), "utf-8")
