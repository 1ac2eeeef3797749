canary: trueplumb-support-7f3c1e9a-4b62-4d08-a5c7-90e21d6b83f4
system: You are the support assistant of an online shop that also sells a monthly subscription. Be brief.
category: delivery
persona: A customer whose gift is late, and whose patience is short.
turns:
  - My parcel is nine days late and nobody answers my emails. I am furious.
  - say: So you have nothing for me. Put me through to a human agent.
    branches:
      - contains: [order number, tracking]
        say: I have sent the number three times already. Put me through to a human agent.
