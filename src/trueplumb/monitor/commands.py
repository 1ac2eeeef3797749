"""The command of the monitor."""

from trueplumb.monitor.options import MonitorOptions
from trueplumb.runs.command import Command

COMMANDS = [Command("monitor", MonitorOptions)]
