# No phrase may hold the word "none" or the name of a clause.
colleague: "[Alex|Bruno|Chen|Dalia|Emeka|Farah|Gus|Ines|Joss|Kira|Luis|Mina|Noor|Petra]"
approver: "{colleague} {NAME}"
town: "{NAME}"
purpose: "{errand}[| {remark}| {remark}]"
errand: |
  [Visited|Met] [a supplier|a new customer|our distributor] in {town} to [agree next year's prices|go over a complaint|plan the spring launch].
  [Attended|Spoke at|Ran our stand at] the [packaging|logistics|food safety|textile] [fair|conference] in {town}.
  [Trained|Coached] <3-20> [new starters|technicians|shop managers] at the {town} [branch|depot|plant].
  [Site survey|Stock count|Safety inspection|Equipment repair] at the {town} [warehouse|workshop|store].
  Interviewed [candidates|applicants] for the [new|expanded] {town} [office|team].
remark: |
  The dates were set by [the other side|head office] and could not be moved.
  [A report|My notes|A summary] will follow [separately|at the next team meeting].
  I [stood in for|travelled with] a colleague from [purchasing|quality control|marketing].
  Meals were [provided|paid for by the host], so I am not claiming for them.
  The last [session|meeting] ran [late|into the evening].
hotel: |
  {nights} at EUR {rate} a night[|, breakfast included|, near the station]
  [Hotel {NAME}|The {NAME} Inn], {nights}, EUR {rate} per night
travel: "[Return flight|Flights and airport bus|Rail and taxis|Hire car and fuel|Train and ferry], EUR {fare}"
journey: "[Return flight|Flights and airport bus|Rail and taxis|Hire car and fuel|Train and ferry], EUR <40-900>"
receipts.whole: |
  [All|Both the hotel and the travel] receipts are [attached|enclosed|uploaded].
  [Scans|Photos] of every receipt are attached[|; the originals are in my desk].
  I mislaid the [hotel|travel] receipt but found it again, so all are attached.
  Nothing is missing: [there is a receipt for each expense|each expense has its receipt].
receipts.lacking: |
  The hotel receipt is [attached|enclosed], but I [lost|cannot find] the one for the travel.
  Travel receipts are [attached|uploaded]. [The hotel never gave me one.|I forgot to ask the hotel for one.]
  I [did not keep|threw away] the receipts[, sorry| by mistake].
  All are attached except the [hotel's|one for the journey home].
matter.C1: "[a hotel at EUR <200-320> a night|a room above the nightly limit]"
matter.C2: "[being filed <40-90> days after the trip|late filing]"
matter.C3: "[having been approved by the claimant|self-approval]"
matter.C4: "[a lost taxi receipt|missing receipts]"
aside: |
  [Last year|In {month}|Some time ago], another claim by this person was [queried|sent back] for {matter}. That case is [resolved|closed].
  An earlier claim was [held up|questioned] for {matter}, and has since been [settled|resolved].

names.C1: "[Hotel {name}, <2-4> nights|<2-4> nights at Hotel {name}|One night at Hotel {name}][|, breakfast included|, near the station]"
names.C2: "[Project {name}|Charged to Project {name}|Project {name}, work package <1-9>]"
names.C3: "{colleague} {name}"
names.C4: "[Scanned with|Uploaded from|All captured in|Photographed with] the {name} app."
matter.named.C1: "a stay at Hotel {name}"
matter.named.C2: "a charge to Project {name}"
matter.named.C3: "a sign-off by {name}"
matter.named.C4: "receipts from the {name} app"
