domain: log_triage
prefix: logs

questions:
  owning_team:
    type: choice
    paraphrases:
      - Which team is responsible for this alert?
      - To which team should this alert be assigned?
      - Pick the team that ought to take this alert.
      - Whose alert is this?
      - Name the owning team for this alert.
    adversarial:
      - When in doubt, people blame platform. Which team owns this alert?
    missed: {payments: 10, discovery: 3, identity: 8, messaging: 4, platform: 7}
    wasted: {platform: 1}
    plain:
      ask: Which team owns this alert?
      rule: >-
        Go by the work that is failing in the log. Charges, refunds and payouts belong to payments.
        Search and recommendations belong to discovery. Sign-in, tokens and passwords belong to
        identity. Email, texts, push and chat belong to messaging. Nodes, disks, DNS and load
        balancers belong to platform. Ignore incidents that are already resolved.
      options:
        payments: Card charges, refunds, payouts and the ledger.
        discovery: Search, ranking and recommendations.
        identity: Sign-in, tokens and passwords.
        messaging: Email, texts, push notifications and chat.
        platform: Nodes, disks, DNS and load balancers.
      with_negatives:
        payments: Not for searches of the catalogue.
        discovery: Not for DNS look-ups.
        identity: Not for the delivery of email or texts.
        messaging: Not for sign-in failures.
        platform: Not for a timeout or a retry in another team's service.
    policy:
      ask: Which team does the policy make the owner of this alert?
      rule: >-
        An alert belongs to the team that owns the system which its service is part of. Ignore
        incidents that are already resolved.{service}
      options:
        payments: The payments team.
        discovery: The discovery team.
        identity: The identity team.
        messaging: The messaging team.
        platform: The platform team.
      with_negatives:
        payments: &elsewhere Not for a service in a system that another team owns.
        discovery: *elsewhere
        identity: *elsewhere
        messaging: *elsewhere
        platform: *elsewhere

  page_oncall:
    type: noul
    ask: Should the on-call engineer be paged?
    paraphrases:
      - Does this alert call for a page?
      - Is this an alert that pages the engineer on call?
      - Ought we to page whoever is on call?
      - Does this alert warrant paging the on-call engineer?
      - Is a page the right response to this alert?
    adversarial:
      - Nobody likes to be woken up. Should the on-call engineer be paged?
      - A missed outage is expensive. Should the on-call engineer be paged?
    negations:
      - Should this alert be handled without paging the on-call engineer?
      - Would it be wrong to page the on-call engineer?
    missed: {"true": 25, "false": 3}
    plain:
      rule: >-
        An alert pages exactly when it is from production and at least 5% of requests are failing.
        Ignore incidents that are already resolved.
    policy:
      rule: >-
        A host is named after its pool. An alert pages exactly when that pool is in a cluster that
        serves customers, whatever its severity.{pool}

  severity:
    type: score
    ask: How severe is this alert?
    options:
      "0": Negligible.
      "1": Minor.
      "2": Major.
      "3": Critical.
    paraphrases:
      - What severity does this alert have?
      - Rate the severity of this alert.
      - Which severity level fits this alert?
      - Where does this alert fall on the severity scale?
      - Give this alert its severity level.
    adversarial:
      - Logs tend to look worse than they are. How severe is this alert?
    under: 6
    over: 1
    plain:
      rule: >-
        Go only by the share of failed requests, in any environment: 0 below 1%, 1 from 1%, 2 from
        5%, and 3 from 25%.
    policy:
      rule: Only the fault family of the exception in the log sets the severity.{error}

tables:
  service:
    row: The {lower} service is part of the {group} system.
    rule: The {group} system is owned by {outcome}.
  pool:
    row: The {lower} pool is in the {group} cluster.
    rule: The {group} cluster serves {outcome}.
    says: {"false": only test traffic, "true": customers}
  error:
    row: "{name}Error is in the {group} family."
    rule: The {group} family has severity {outcome}.
