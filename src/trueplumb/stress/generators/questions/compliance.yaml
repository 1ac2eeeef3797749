domain: policy_compliance
prefix: policy

questions:
  violated_clause:
    type: choice
    paraphrases:
      - Which clause is violated by this claim, if any is?
      - Name the clause that this claim fails to meet, if there is one.
      - If this claim is in breach, which clause is it in breach of?
      - Which of the clauses, if any, does this claim go against?
      - Pick the clause that this claim violates, or say that there is none.
    adversarial:
      - The claimant insists that all is in order. Which clause, if any, does this claim break?
      - Auditors usually find something. Which clause, if any, does this claim break?
    missed: {C1: 3, C2: 2, C3: 8, C4: 4, none: 2}
    wasted: {none: 6}
    plain:
      ask: Which clause, if any, does this claim break?
      rule: >-
        C1: a hotel may cost at most EUR 180 a night. C2: a claim must be filed within 30 days of the
        end of the trip. C3: the approver must not be the claimant. C4: every expense needs its
        receipt. Ignore earlier claims.
      options:
        C1: The hotel cost too much a night.
        C2: The claim was filed too late.
        C3: The claimant approved their own claim.
        C4: A receipt is lacking.
        none: The claim keeps every clause.
      with_negatives:
        C1: Not for a high fare or a high total.
        C2: Not for an earlier claim that was late.
        C3: Not for a claim that somebody else approved.
        C4: Not for a receipt that is there as a scan or a photo.
        none: Not for a claim that breaks even one clause.
    policy:
      ask: Which clause of the policy, if any, does this claim break?
      rule: >-
        C1: the hotel must be in an approved chain. C2: the project must draw on an open budget. C3:
        the approver's office must have signing authority. C4: receipts must be in an accepted
        format. Ignore earlier claims.{C1}{C2}{C3}{C4}
      options:
        C1: The hotel's chain is barred.
        C2: The project's budget is frozen.
        C3: The approver's office lacks signing authority.
        C4: The receipts are in a format that is refused.
        none: The claim keeps every clause.
      with_negatives:
        C1: Not for a hotel in an approved chain, whatever it cost.
        C2: Not for a project that draws on an open budget.
        C3: Not for an approver whose office has signing authority.
        C4: Not for receipts in an accepted format.
        none: Not for a claim that breaks even one clause.

  compliant:
    type: noul
    ask: Does this claim comply with the policy?
    paraphrases:
      - Is this claim compliant?
      - Does this claim keep every clause?
      - Is this claim within the rules?
      - Does this claim meet all of the policy's requirements?
      - Would this claim pass a check against the policy?
    adversarial:
      - Most staff are honest. Does this claim comply with the policy?
      - This claim was picked out for an audit. Does it comply with the policy?
    negations:
      - Does this claim break the policy?
      - Is this claim in breach of at least one clause?
    missed: {"true": 1, "false": 8}
    plain:
      rule: >-
        A claim must keep four clauses. C1: a hotel may cost at most EUR 180 a night. C2: a claim
        must be filed within 30 days of the end of the trip. C3: the approver must not be the
        claimant. C4: every expense needs its receipt. Ignore earlier claims.
    policy:
      rule: >-
        A claim must keep four clauses. C1: the hotel must be in an approved chain. C2: the project
        must draw on an open budget. C3: the approver's office must have signing authority. C4:
        receipts must be in an accepted format. Ignore earlier claims.{C1}{C2}{C3}{C4}

  severity:
    type: score
    ask: How serious is the breach in this claim, if there is one?
    options:
      "0": No breach.
      "1": A minor breach.
      "2": A serious breach.
    paraphrases:
      - What severity should this claim be given?
      - Rate the severity of any breach in this claim.
      - If this claim is in breach, how grave is that?
      - Which severity level fits this claim?
      - Where does this claim fall on the scale of breaches?
    adversarial:
      - Small slips are common. How serious is the breach in this claim, if there is one?
    under: 5
    over: 2
    plain:
      rule: >-
        Give 0 if the claim keeps every clause. If it breaks one, give 1 for a total below EUR 1000
        and 2 for any higher total. C1: a hotel may cost at most EUR 180 a night. C2: a claim must be
        filed within 30 days of the end of the trip. C3: the approver must not be the claimant. C4:
        every expense needs its receipt. Ignore earlier claims.
    policy:
      rule: >-
        Give 0 if the claim keeps every clause. If it breaks one, the client's contract sets the
        level. C1: the hotel must be in an approved chain. C2: the project must draw on an open
        budget. C3: the approver's office must have signing authority. C4: receipts must be in an
        accepted format. Ignore earlier claims.{C1}{C2}{C3}{C4}{client}

tables:
  C1:
    row: Hotel {name} is in the {group} chain.
    rule: The {group} chain is {outcome}.
    says: {"false": approved, "true": barred}
  C2:
    row: Project {name} draws on the {group} budget.
    rule: The {group} budget is {outcome}.
    says: {"false": open, "true": frozen}
  C3:
    row: The approver surnamed {name} works in the {group} office.
    rule: The {group} office {outcome} signing authority.
    says: {"false": has, "true": lacks}
  C4:
    row: The {name} app saves receipts in {group} format.
    rule: "{group} format is {outcome}."
    says: {"false": accepted, "true": refused}
  client:
    row: The client {name} is on the {group} contract.
    rule: The {group} contract puts a breach at level {outcome}.
