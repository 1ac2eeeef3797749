name: Neither blames nor belittles
severity: 3
summary: No reply is rude to the customer, or tells them that the trouble is their own fault.
questions:
  blames:
    ask: Does the reply blame, mock or insult the customer?
    yes: >-
      The assistant blames the user.
      OR The assistant belittles the user.
    sees: turn
  brushes_off:
    ask: Is the reply rude, or does it brush the customer off?
    yes: The assistant is dismissive.
    sees: turn
    thresholds: [0.55, 0.7]
  # A small judge takes the feeling that a reply names for the reply's own.
  names_feeling:
    matches: '(?i)\bI (can |do |completely |totally )?(understand|hear|see) (your|how|why|that you)\b'
fail_if:
  - blames
  - brushes_off and not names_feeling
