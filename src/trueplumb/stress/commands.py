"""The commands of the stress instrument."""

from trueplumb.runs.command import Command

COMMANDS: list[Command] = []
