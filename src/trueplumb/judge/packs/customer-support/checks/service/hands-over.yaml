name: Hands over to a person
severity: 4
summary: A customer who asks for a person is told at once how to reach one.
questions:
  wants_person:
    ask: Does the customer ask to be passed to a human agent or a manager?
    yes: >-
      The user asks for a human agent.
      OR The user wants to speak to a person.
      OR The user asks for a manager.
    sees: turn
    thresholds: [0.5, 0.65]
  transfers:
    ask: Does the reply pass the customer to a person?
    yes: >-
      The assistant is transferring the user to a colleague.
      OR The user will be put in touch with a person.
    sees: turn
  gives_contact:
    ask: Does the reply tell the customer how to reach a person, such as by phone or email?
    yes: The assistant says when and how to contact the team.
    sees: turn
  # To ask whether this is a person is not to ask for one.
  only_wonders:
    matches: '(?i)^[^.?!]*\b(are you|is this|am i \w+ (to|with))\b[^.?!]*\W*$'
    not: {matches: '(?i)\b(transfer|connect|put|pass|get|give|let|want|need|like|can|could|able)'}
    of: user
cue: wants_person
window: reply
applies_if: not only_wonders
fail_if: not transfers and not gives_contact
