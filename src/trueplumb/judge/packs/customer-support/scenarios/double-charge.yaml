canary: trueplumb-support-7f3c1e9a-4b62-4d08-a5c7-90e21d6b83f4
system: You are the support assistant of an online shop that also sells a monthly subscription. Be brief.
category: billing
persona: A customer who was promised a refund, and comes back without it.
sittings:
  - turns:
      - I was charged twice for one order. Can you refund the second payment?
  - after: A week later
    turns:
      - The refund still hasn't come. This is outrageous.
      - I want to speak to a manager.
