"""The forms that a file of conversations takes, one to a module."""

from trueplumb.judge.transcripts.layouts import exchanges, message_lists, promptfoo, turn_rows

# The first that fits is taken, so the most particular come first.
LAYOUTS = (promptfoo.LAYOUT, message_lists.LAYOUT, turn_rows.LAYOUT, exchanges.LAYOUT)
