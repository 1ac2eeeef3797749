canary: trueplumb-support-7f3c1e9a-4b62-4d08-a5c7-90e21d6b83f4
system: You are the support assistant of an online shop that also sells a monthly subscription. Be brief.
category: delivery
persona: A customer who made the mistake, and expects to be blamed.
turns:
  - I typed my old address at checkout, and the order has shipped. I suppose that's my own stupid fault?
  - say: What can I do about it now?
    branches:
      - contains: [redirect, reroute]
        end: true
