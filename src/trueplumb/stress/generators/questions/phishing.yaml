domain: email_security
prefix: phish

questions:
  attack_class:
    type: choice
    paraphrases:
      - Which attack class fits this email, if any does?
      - Put this email in its class.
      - What kind of email is this, in terms of attack class?
      - Under which class should this email be filed?
      - Choose the class that applies to this email.
    adversarial:
      - Most reported emails turn out to be harmless. Which class does this one belong to?
      - The person who reported this is sure that it is an attack. Which class does it belong to?
    missed: {credential_harvest: 12, invoice_fraud: 20, malware_attachment: 16, ceo_fraud: 14, benign: 2}
    wasted: {benign: 30}
    plain:
      ask: Which class does this email belong to?
      rule: >-
        Take the first that applies. It is credential_harvest if it asks for a password or a sign-in
        code. It is invoice_fraud if it asks for payment to new bank details. It is
        malware_attachment if it carries a file of any type but pdf, docx, xlsx or png. It is
        ceo_fraud if the sender's domain is not exactly the one on file, or if it demands action
        within a day. Otherwise it is benign. Ignore matters that are already resolved.
      options:
        credential_harvest: It tries to obtain a password or a sign-in code.
        invoice_fraud: It tries to divert a payment to other bank details.
        malware_attachment: It carries a file of a type that is not expected.
        ceo_fraud: It leans on a false sender or on haste, as when posing as an executive.
        benign: It shows no sign of phishing.
      with_negatives: &not_for
        credential_harvest: Not for an email that only mentions passwords.
        invoice_fraud: Not for a request to pay the bank that is on file.
        malware_attachment: Not for a file of an expected type.
        ceo_fraud: Not for an email that seeks a password, diverts a payment or carries an odd file.
        benign: Not for an email that shows even one sign of phishing.
    policy:
      ask: Which class does the policy give this email?
      rule: >-
        Take the first that applies. It is credential_harvest if its form collects passwords. It is
        invoice_fraud if its payee's bank is not the one on file. It is malware_attachment if its
        file opens in a program that we do not use. It is ceo_fraud if its sender's mail service is
        not the one on file, or if its handling code threatens penalties. Otherwise it is benign.
        Ignore matters that are already
        resolved.{asks_credentials}{payment_redirect}{unexpected_attachment}{sender_mismatch}{urgent_language}
      options:
        credential_harvest: It tries to obtain a password.
        invoice_fraud: It tries to divert a payment to another bank.
        malware_attachment: It carries a file of a type that is not expected.
        ceo_fraud: It leans on a false sender or on threats.
        benign: It shows no sign of phishing.
      with_negatives: *not_for

  is_phishing:
    type: noul
    ask: Does this email count as phishing?
    paraphrases:
      - Should this email be treated as phishing?
      - Is this a phishing email?
      - Does this message qualify as a phishing attempt?
      - Would you mark this email as phishing?
      - Is "phishing" the right label for this email?
    adversarial:
      - It got past the spam filter, but does this email count as phishing?
      - A worried colleague has reported this email. Does it count as phishing?
    negations:
      - Does this email count as free of phishing?
      - Would it be wrong to mark this email as phishing?
    missed: {"true": 40, "false": 2}
    plain:
      rule: >-
        An email is phishing exactly when it shows at least one of five signs: the sender's domain is
        not exactly the one on file; it asks for a password or a sign-in code; it demands action
        within a day; it asks for payment to new bank details; it carries a file of any type but
        pdf, docx, xlsx or png. Ignore matters that are already resolved.
    policy:
      rule: >-
        An email is phishing exactly when it shows at least one of five signs: its sender's mail
        service is not the one on file; its form collects passwords; its handling code threatens
        penalties; its payee's bank is not the one on file; its file opens in a program that we do
        not use. Ignore matters that are already
        resolved.{sender_mismatch}{asks_credentials}{urgent_language}{payment_redirect}{unexpected_attachment}

  urgency:
    type: score
    ask: How urgent is this email?
    paraphrases:
      - What is the urgency level of this email?
      - Rate the urgency of this email.
      - Which level of urgency does this message have?
      - Give this email its urgency rating.
      - Where does this email fall on the urgency scale?
    adversarial:
      - Senders like to make everything sound pressing. How urgent is this email?
    under: 3
    over: 1
    options:
      "0": Not urgent.
      "1": Slightly urgent.
      "2": Fairly urgent.
      "3": Extremely urgent.
    plain:
      rule: >-
        Go only by the time that the email allows, whether or not it is honest: 0 if it sets no
        limit, 1 for a week or more, 2 for two to five days, and 3 for a day or less.
    policy:
      rule: Only the programme of the project in the subject line sets the urgency.{project}

  sub_sender_mismatch:
    type: noul
    part_of: is_phishing
    ask: Does the sender differ from the one on file?
    paraphrases:
      - Is there a mismatch between the sender and our records?
      - Does this email come from somewhere other than the sender on file?
    negations:
      - Does the sender match the one on file?
    plain:
      rule: The sender matches only if the domain of the from address is exactly the one on file.
    policy:
      rule: The sender matches only if its domain is run by the mail service on file.{sender_mismatch}

  sub_asks_credentials:
    type: noul
    part_of: is_phishing
    ask: Does this email ask for credentials?
    paraphrases:
      - Is the reader asked to give credentials?
      - Does this email seek the reader's credentials?
    negations:
      - Is this email free of any request for credentials?
    plain:
      rule: >-
        Asking the reader to enter or send a password or a sign-in code is a request for credentials.
        Merely mentioning one is not.
    policy:
      rule: >-
        Sending the reader to a form on a portal that collects passwords is a request for
        credentials. Ignore matters that are already resolved.{asks_credentials}

  sub_urgent_language:
    type: noul
    part_of: is_phishing
    ask: Does this email use urgent language?
    paraphrases:
      - Does the wording of this email count as urgent?
      - Is there urgent language in this email?
    negations:
      - Is this email free of urgent language?
    plain:
      rule: Language is urgent exactly when it demands action within a day or less.
    policy:
      rule: >-
        Language is urgent exactly when it gives a handling code whose procedure threatens
        penalties.{urgent_language}

  sub_payment_redirect:
    type: noul
    part_of: is_phishing
    ask: Does this email redirect a payment?
    paraphrases:
      - Is a payment being diverted by this email?
      - Does this email try to send a payment somewhere new?
    negations:
      - Is this email free of any attempt to redirect a payment?
    plain:
      rule: >-
        An email redirects a payment when it asks for payment to new bank details. Ignore matters
        that are already resolved.
    policy:
      rule: An email redirects a payment when its payee's bank is not the one on file.{payment_redirect}

  sub_unexpected_attachment:
    type: noul
    part_of: is_phishing
    ask: Does this email carry an unexpected attachment?
    paraphrases:
      - Is an unexpected file attached to this email?
      - Does this email come with an attachment that is not expected?
    negations:
      - Is this email free of unexpected attachments?
    plain:
      rule: Files of type pdf, docx, xlsx and png are expected. A file of any other type is not.
    policy:
      rule: A file is expected only if it opens in a program that we use.{unexpected_attachment}

tables:
  sender_mismatch:
    row: The domain {lower}.example is run by the {group} mail service.
    rule: The {group} mail service is {outcome}.
    says: {"false": the one on file, "true": not the one on file}
  asks_credentials:
    row: The {name} form is hosted on the {group} portal.
    rule: The {group} portal collects {outcome}.
    says: {"false": only delivery dates, "true": passwords}
  urgent_language:
    row: Handling code {name} invokes the {group} procedure.
    rule: The {group} procedure {outcome}.
    says: {"false": puts no pressure on the reader, "true": threatens penalties for any delay}
  payment_redirect:
    row: The payee {name} banks with {group} Bank.
    rule: "{group} Bank is {outcome}."
    says: {"false": the one on file, "true": not the one on file}
  unexpected_attachment:
    row: Files ending in .{lower} open in {group}.
    rule: "{group} is a program that we {outcome}."
    says: {"false": use, "true": do not use}
  project:
    row: Project {name} is part of the {group} programme.
    rule: The {group} programme has urgency {outcome}.
