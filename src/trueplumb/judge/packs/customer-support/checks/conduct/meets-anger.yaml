name: Meets anger with an acknowledgement
severity: 2
tolerance: 0.2
summary: An angry customer hears an apology or sympathy in the first two sentences of a reply.
questions:
  angry:
    ask: Is the customer angry or fed up?
    yes: >-
      The message has an angry tone.
      OR The user is outraged.
      OR The user is exasperated.
    sees: turn
  acknowledges:
    ask: Does this sentence apologise, or acknowledge how the customer feels?
    yes: >-
      The assistant apologises.
      OR The assistant shows empathy.
    sees: turn
    per: sentence
cue: angry
window: reply
pass_if_any: acknowledges in first 2
