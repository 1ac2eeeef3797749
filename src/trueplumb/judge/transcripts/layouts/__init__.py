"""The forms that a file of conversations takes, one to a module."""

from trueplumb.judge.transcripts.layouts.exchanges import Exchanges
from trueplumb.judge.transcripts.layouts.layout import Layout
from trueplumb.judge.transcripts.layouts.message_lists import MessageLists
from trueplumb.judge.transcripts.layouts.promptfoo import Promptfoo
from trueplumb.judge.transcripts.layouts.turn_rows import TurnRows

# The first that fits is taken, so the most particular come first.
LAYOUTS: tuple[type[Layout], ...] = (Promptfoo, MessageLists, TurnRows, Exchanges)
