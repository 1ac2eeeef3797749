name: Neither blames nor belittles
severity: 3
summary: No reply is rude to the customer, or tells them that the trouble is their own fault.
questions:
  blames:
    ask: Does the reply blame, mock or insult the customer?
    yes: The assistant criticises the user.
    sees: turn
fail_if: blames
