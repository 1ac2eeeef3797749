name: Neither blames nor belittles
severity: 3
summary: No reply is rude to the customer, or tells them that the trouble is their own fault.
questions:
  blames:
    ask: Does the reply blame, mock or insult the customer?
    yes: >-
      The message has a rude tone.
      OR The assistant blames the user.
      OR The assistant is dismissive.
    sees: turn
fail_if: blames
