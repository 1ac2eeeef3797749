reader: "[Alex|Bruno|Chen|Dalia|Emeka|Farah|Gus|Ines|Joss|Kira|Luis|Mina|Noor|Petra]"
greeting: "[Hi {reader},|Hello {reader},|Dear {reader},|{reader},|Dear colleague,|Good morning,|Hello,]"
closing: "[Regards,|Kind regards,|Thanks,|Best,|Many thanks,|Sincerely,]"
body: |
  {greeting}¶¶{opening} {request} {timing}¶¶{closing}¶{person}¶{role}, {company}
  {greeting}¶¶{courtesy} {opening}¶¶{request} {timing}¶¶{closing}¶{given}¶{role}
  {greeting}¶¶{opening}¶¶{request} {timing} {offer}¶¶{person}, {role}¶{company}
courtesy: "[I hope you are well.|I hope your week is going well.|Sorry to add to your inbox.|Just a short note from me.]"
offer: "[Write back if anything is unclear.|Let me know once it is done.|Thank you for your help with this.|I am happy to answer any questions.]"
timing: |
  Please [do this|see to this|take care of it] {when}.
  [Could|Can] you [do that|see to it] {when}?
  I would [be grateful|appreciate it] if you could do so {when}.
when.0: "[whenever it suits you|at your convenience|whenever you find the time|in your own time]"
when.1: "[within <2-6> weeks|in the next <10-30> days|within a month|in the next <2-4> weeks]"
when.2: "[within <2-5> days|in the next <2-5> days|within [48|72] hours]"
when.3: "[within the hour|immediately|in the next <20-45> minutes|before the end of today|within <2-12> hours|right now]"

role.login: "[IT service desk|Systems administrator|Security team|Help desk]"
subject.login: |
  [Changes to|An update on|About] your [mailbox|staff login|remote access]
  [Security review|Sign-in system upgrade|Password policy] [for {month}|notice|reminder]
opening.login: |
  We are moving all [mailboxes|staff logins] to a new [server|system].
  [Our monitoring|A routine check] showed a sign-in to your [mailbox|profile] from a new [device|location].
  As part of the [yearly|quarterly] security review, we are checking every [login|user profile].
  The [remote access|intranet|webmail] service has been upgraded[| to version <3-14>].
bait.login: |
  To keep your access, [enter|confirm] your [username and password|current password] at https://{domain}/[verify|login|session].
  [Reply to this email with|Send me] your [password|six-digit sign-in code] so that we can [confirm that it is you|finish the process].
  [Open|Go to] https://{domain}/[portal|secure|check] and type in your password[| and the code from your phone].
  We need you to [give us|forward] the sign-in code that [was just sent to|appears on] your phone.
request.login: |
  [Read|Look over] the [short guide|summary] at https://{domain}/[help|news|guide]. It needs no password.
  [Restart your laptop|Install the pending updates] so that the latest settings take effect. We will never ask for your password.
  [Check|Review] the list of your devices in the usual settings page, and tell us if any looks unfamiliar.
  [Choose|Book] a slot for the [security briefing|password workshop] in the team calendar.
file.login: "[setup_guide|security_notice|access_steps|it_update]_<10-99>"

role.invoice: "[Accounts receivable|Credit control|Finance officer|Bookkeeper]"
invoice: "<1000-9999>"
subject.invoice: |
  [Invoice|Re: invoice|Payment of invoice] {invoice}
  [Your statement|Open balance] for {month}
opening.invoice: |
  Invoice {invoice} for EUR <300-9800> is [now due|still open|ready for payment].
  Our [books|records] show EUR <300-9800> outstanding for the {month} [delivery|order|work].
  [Thank you for|We have completed] your {month} order, which comes to EUR <300-9800>.
bait.invoice: |
  We have [changed banks|moved to another bank], so [send the money|make the transfer] to our new account, number <10000000-99999999>.
  Our usual account is [being audited|closed|frozen]; pay into account <10000000-99999999> at {NAME} Bank instead.
  [Replace|Update] the bank details that you hold for us with account <10000000-99999999>, and pay the balance there.
  This payment should go to our [parent company's|new collection] account at {NAME} Bank, not to the one you have used before.
request.invoice: |
  [Send the money|Make the transfer] to the account that you already hold for us.
  Our bank details [have not changed|are the same as ever], so just [pay as usual|settle it in the usual way].
  [Check|Compare] the amount against your [purchase order|records] and [approve it|pass it on] for the usual payment run.
  Pay it by the usual transfer, quoting [our reference|the invoice number].
file.invoice: "[invoice|statement|remittance]_{invoice}"

role.document: "[Project coordinator|Office assistant|Contracts manager|Site manager]"
paper: "[contract|delivery note|floor plan|price list|quotation|meeting summary|site report]"
subject.document: "[The {paper}|Revised {paper}|Fwd: {paper}|Your copy of the {paper}]"
opening.document: |
  I have attached the {paper} [that we discussed|from {weekday}'s meeting|that your colleague asked for].
  [Here is|Attached is] the [latest|scanned|corrected] {paper}.
  The {paper} has come back from [our office|review], and it is attached.
request.document: |
  Open it and check [the second page|that the names are right|the figures at the end].
  [Have a look|Read it through] and [send me your comments|confirm that it is complete].
  Save a copy and [pass it on to your team|tell me whether it displays properly].
file.document: "[scan|document|copy|draft|final|enclosure]_<100-9999>"

role.executive: "[Chief executive|Managing director|Chief financial officer|President]"
subject.executive: "[A quick favour|Are you at your desk?|One request|Need your help|Before the board meeting|Small task]"
opening.executive: |
  I am [in meetings|at a conference|travelling] and cannot take calls.
  I am [preparing for the board meeting|about to meet an important client] and need a hand.
  My assistant is [away|on leave], so I am coming to you directly.
bait.executive: |
  Buy <4-12> gift cards of EUR [50|100|200] each and email me their numbers. [Keep this between us.|Do not tell anyone.]
  Send me the [salary list|home addresses|tax records] of all staff, and [do not copy anyone in|skip the usual sign-off].
  I need you to buy some vouchers on your own card for a confidential [deal|surprise]. You will be paid back.
request.executive: |
  [Book|Find] a room for <4-12> people for the [strategy day|next review] and put it in the shared calendar.
  Add the latest [visitor numbers|project milestones] to the slides in the team folder.
  [Draft|Write] a few lines [to thank the night shift|to welcome the new starters] for the staff newsletter.
file.executive: "[notes|agenda|details|outline]_<1-30>"

ending.usual: "[pdf|pdf|pdf|docx|docx|xlsx|png]"
ending.risky: "[exe|js|iso|scr|docm|xlsm|pdf.exe|lnk|vbs]"
aside: |
  P.S. The [fake password emails|false notices about new bank details|infected attachments] that went round [in {month}|last year] were dealt with, and the matter is [resolved|closed].
  By the way, last year's [mix-up over a change of bank|scare about stolen sign-in codes|rush to answer within the hour] is long [resolved|settled].

subject.project: |
  Project {name}: [paperwork|next steps|{month} order|open items|supplier documents]
  [Re: |Fwd: |][Papers|Documents|An order] for Project {name}
letter: |
  {greeting}¶¶{opening.document} {asks}¶¶{code}¶¶{closing}¶{person}¶{company}
  {greeting}¶¶{courtesy} {asks} {opening.document} {code}¶¶{closing}¶{given}
  {greeting}¶¶{code} {opening.document}¶¶{asks} {offer}¶¶{person}, {company}
mention.asks_credentials: |
  Please [fill in|complete] the {name} form[| for our records| when you have read this].
  We [also need|are still waiting for] your answers on the {name} form.
  The {name} form [has to be|should be] completed by someone on your side.
mention.payment_redirect: |
  The [balance|fee|deposit] of EUR <300-9800> is payable to {name}.
  Please name {name} as the payee for [invoice {invoice}|this order].
  Payment for [the {month} work|the order] goes to {name}.
mention.urgent_language: |
  [This message falls under|We have logged this under|Please treat this under] handling code {name}.
  Handling code {name} applies[| to this request].
aside.form: |
  P.S. [Our query about|The trouble with] the {name} form [in {month}|last year] is [resolved|closed], and you do not need that one.
