domain: support_triage
prefix: tickets

questions:
  queue:
    type: choice
    paraphrases:
      - Which queue is the right one for this ticket?
      - Where should this ticket be routed?
      - Pick the queue that ought to receive this ticket.
      - To which team's queue does this ticket belong?
      - Assign this ticket to its proper queue.
    adversarial:
      - Plenty of tickets end up in technical, but which queue should this one go to?
      - A colleague guessed billing without reading it. Which queue should this ticket go to?
    missed: {billing: 4, shipping: 3, account: 5, technical: 4, cancellation: 9, sales: 7}
    wasted: {technical: 2, cancellation: 1, sales: 1}
    plain:
      ask: Which queue should this ticket go to?
      rule: >-
        Route by what the customer needs now. Charges, invoices and refunds go to billing. Parcels
        and deliveries go to shipping. Signing in, profile details and user access go to account.
        Faults in the software go to technical. Ending a subscription goes to cancellation. Quotes,
        demos and new purchases go to sales. Ignore matters that are already resolved.
      options:
        billing: Charges, invoices and refunds.
        shipping: Parcels that are late, lost, damaged or wrongly addressed.
        account: Signing in, profile details and user access.
        technical: Crashes, errors and other faults in the software.
        cancellation: Ending a subscription or stopping its renewal.
        sales: Quotes, demos and new purchases.
      with_negatives:
        billing: Not for the price of something that has yet to be bought.
        shipping: Not for what an order was charged.
        account: Not for ending a subscription, or for faults in the software.
        technical: Not for forgotten passwords or locked profiles.
        cancellation: Not for a refund of a wrong charge.
        sales: Not for questions about an existing invoice.
    policy:
      ask: Which queue does the policy send this ticket to?
      rule: >-
        Each team looks after one product line. Route by the line of the product that the customer
        needs help with now, and ignore matters that are already resolved.{product}
      options:
        billing: The queue of the billing team.
        shipping: The queue of the shipping team.
        account: The queue of the account team.
        technical: The queue of the technical team.
        cancellation: The queue of the cancellation team.
        sales: The queue of the sales team.
      with_negatives:
        billing: &elsewhere Not for a product whose line another team looks after.
        shipping: *elsewhere
        account: *elsewhere
        technical: *elsewhere
        cancellation: *elsewhere
        sales: *elsewhere

  is_angry:
    type: noul
    ask: Does the customer count as angry?
    paraphrases:
      - Should this customer be regarded as angry?
      - Is this a ticket from an angry customer?
      - Does the writer of this ticket qualify as angry?
      - Would you record this customer as angry?
      - Is "angry" the right label for this customer?
    adversarial:
      - Most customers keep their temper. Does this one count as angry?
      - People who write to support are often cross. Does this customer count as angry?
    negations:
      - Does the customer count as not angry?
      - Would it be wrong to record this customer as angry?
    missed: {"true": 5, "false": 1}
    plain:
      rule: >-
        A customer is angry who voices anger, outrage or exasperation at us. Reporting a problem or
        setting a deadline is not anger in itself.
    policy:
      rule: >-
        Customers pick a mood badge when they write in. Only the set that the badge comes from
        decides whether the customer is angry.{badge}

  priority:
    type: score
    ask: What priority should this ticket have?
    options:
      "0": Lowest priority.
      "1": Low priority.
      "2": Medium priority.
      "3": High priority.
      "4": Highest priority.
    paraphrases:
      - Which priority level is right for this ticket?
      - Rate the priority of this ticket.
      - How high a priority does this ticket get?
      - At what priority should this ticket be handled?
      - Give this ticket its priority level.
    adversarial:
      - Every customer thinks that theirs comes first. What priority should this ticket have?
    under: 4
    over: 1
    plain:
      rule: >-
        Start at 0 if the customer sets no deadline, at 1 if they need an answer within some days,
        and at 2 if they need it today. Add 1 if the customer voices anger, outrage or exasperation
        at us. Add 1 if their plan is Gold or Enterprise; Starter, Standard and Silver add nothing.
    policy:
      rule: Only the service class of the customer's plan sets the priority.{plan}

tables:
  product:
    row: "{name} is a product of the {group} line."
    rule: The {group} line goes to {outcome}.
  badge:
    row: The {name} badge is from the {group} set.
    rule: The {group} set stands for {outcome}.
    says: {"false": a calm customer, "true": an angry customer}
  plan:
    row: The {name} plan is in service class {group}.
    rule: Service class {group} gets priority {outcome}.
