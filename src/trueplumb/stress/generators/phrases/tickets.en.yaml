# No phrase may hold the name of a queue.
heading: |
  Ticket {reference}[| (web form)| (email)| (in-app message)| (help centre)]
  [Case|Request] #{reference}
plan_line: "[Plan|Customer plan|Current plan]: {plan}"
badge_line: "[Mood badge|Mood badge chosen]: {badge}"
greeting: "[Hello,|Hi,|Hi there,|Good morning,|Good afternoon,|Dear support team,|To the help desk:|Hello team,|]"
signature: |
  [Regards|Sincerely|Yours],¶{person}[|¶{company}]
  {person}¶[Office manager|Operations|Owner|Team lead|Administrator], {company}
  {given}
  {person}¶Sent from my [phone|tablet]
colleague: "[Alex|Bruno|Chen|Dalia|Emeka|Farah|Ines|Kira|Luis|Noor] {NAME}"
product: "{TERM}"
order: "<10000-99999>"
device: "[card reader|label printer|barcode scanner|docking station|headset|desk terminal]"
body: |
  {background} {issue} {deadline} {mood}
  {issue} {detail}¶¶{mood} {deadline}
  {mood} {issue} {deadline}
  {background} {issue}¶¶{detail} {deadline} {mood}
  {issue} {deadline} {mood} {detail}
  {issue}¶¶{deadline} {mood}
background: |
  We have been [with you|customers of yours] [for <2-9> years|since last {month}].
  I [look after|manage] the [tools|suppliers|equipment] for [a small clinic|our design studio|a chain of bakeries|our warehouse|a language school|a team of <5-60>].
  [My colleague|Our manager|The owner] [asked|told] me to [write to you|get in touch|raise this].
  I [searched|went through] your [help pages|guides|forum] [first|before writing] and found nothing that fits.
  I have just taken this over from a colleague who [is on leave|has changed roles].
detail: |
  You can reach me [at this address|by phone in the mornings|through the office line].
  [I can send|Tell me if you need] [more details|any paperwork|our customer number].
  Please [copy in|also write to] my colleague {colleague} when you reply.
  Our customer number is <100000-999999>[|, in case you need it].
  [Email|A written reply] suits me better than a call.
issue.billing: |
  [My|Our] card was charged [twice|three times] for the {month} [fee|instalment], and I want the extra money [back|returned].
  Invoice <1000-9999> [shows|comes to] EUR <210-900>, [although|but] we had agreed on EUR <90-199>. [Please correct it.|Can you reissue it?]
  The refund [you promised|that was approved] in {month} has [still not|never] reached [my|our] bank.
  [Our bookkeeper needs|I need] the {month} invoice [reissued|sent again] with [our tax number|the right company name|our purchase order number] on it.
  There is a charge of EUR <12-240> from you on [my|our] [statement|company card] that [I do not recognise|nobody here can explain]. What is it for?
  The <5-30>% discount we were given [is missing from|was not applied to] our latest invoice.
  You [took|collected] the direct debit [a week early|at the old rate], and [I would like the charge reviewed|the charge does not match our agreement].
issue.shipping: |
  The parcel with our {device} (order {order}) has [not moved|shown no update] for <4-15> days. [Where is it?|Can you trace it?]
  Order {order} is marked as delivered, but [nothing has reached us|reception never received it|there is no sign of the box].
  The {device} arrived [with a cracked case|in a crushed box|soaked through], so it must have been damaged in transit. [Please send another.|How do I get a replacement?]
  [Can|Could] you redirect the parcel for order {order} to our [new office|warehouse|other branch]? [Nobody is at the old address any more.|I gave the wrong street.]
  The courier [left|dropped off] only one of the <2-6> boxes in order {order}. [Where are the rest?|The others are missing.]
  Our {device} is [held|stuck] at [customs|the depot], and the courier says that only the sender can release it.
issue.account: |
  I [have forgotten|cannot remember] my password, and I no longer have the [mailbox|phone] that the reset goes to.
  My profile was locked after [too many|<3-6>] wrong password attempts. [Please unlock it.|How do I get back in?]
  I [lost|replaced] the phone with my two-step codes on it, so I cannot sign in [to {product}|any more].
  [Please change|I need to update] the [email address|surname|phone number] on my profile[|, as the old one is no longer right].
  Our administrator has left, and [I need|we want] the admin rights moved to [me|my colleague {colleague}].
  A [contractor|former intern] can still sign in to our workspace. [Please remove their access.|How do I revoke their access?]
issue.technical: |
  {product} [crashes|freezes] [whenever|every time] I [export a report|open the calendar|attach a photo|print a label]. [Reinstalling did not help.|It happens on two different machines.|]
  Since [the last update|version <3-9>.<0-20>], [the dashboard|the search page|the stock list] shows [a blank screen|error <500-504>] instead of our data.
  [Uploads|Imports] to {product} stop at <40-99>% and then fail with [a timeout|an unknown] error.
  The [mobile|desktop] app no longer syncs, so [changes|new entries] made in one place never show up in the other.
  Your API [returns|answers with] error <500-504> on about one call in <3-9>, [with no change on our side|even for tiny requests].
  There seems to be a bug in {product}: [dates are shifted by a day|rows are duplicated|accented letters turn into boxes] in every export.
issue.cancellation: |
  [We have decided|I have decided|We want] to end our subscription [at the close of this term|to {product}]. [Please confirm in writing.|What do you need from me?]
  Please do not renew our contract in {month}. We [are moving to another supplier|no longer use the service].
  We are [closing the business|merging with another firm], so please terminate our [contract|subscription].
  [Treat this message as|This is] our formal notice to leave {product}[| for good].
  I want to stop [my|our] subscription altogether, [not pause it|and I am not looking for a counter-offer].
  Nobody here [uses|has opened] {product} any more. [How do I unsubscribe for good?|Please unsubscribe us so that it does not renew.]
issue.sales: |
  [Could you|Can you] send a quote for <15-400> [more|additional] [seats|licences]? We are [opening a second office|hiring a lot this year].
  We are thinking of buying {product} [as well|for another department] and would like to [book|see] a demo.
  Do you offer volume pricing if we buy <20-200> of your {device}s?
  Our [sister company|parent company] wants to buy {product} too. Who can [talk them through|send them] the pricing?
  What would it cost to add the [analytics|scheduling|inventory] module? I need a quote for our budget meeting.
  We are comparing suppliers for a new [site|project], and I would like [a trial of|a quote for] {product}.
deadline.0: |
  There is no [deadline|particular deadline] on [my|our] side.
  [Reply|Answer|Get back to me] whenever you can; no date depends on it.
  [This|It] is not time-critical[| for us].
  I am not in a hurry[|, as long as it gets done].
deadline.1: |
  I need [an answer|a reply|to hear back] within [<3-6> days|the next few days].
  Please [get back to me|deal with this] [in the next <3-5> days|within a week].
  [It does not have to be today|It can wait a little], but I need [an answer|a reply] within <3-6> days.
  We have <3-6> days to [settle this|get this done], so please reply by then.
deadline.2: |
  I need [an answer|a reply|this dealt with] [today|before we close today|within the hour].
  This cannot wait until tomorrow[|; please reply today].
  Please [respond|get back to me] [in the next two hours|by the end of today].
  My [manager|director] expects an answer from me today, so I need yours first.
angry: |
  [Frankly, I|I] am [furious|livid|fed up] [with your company|with the way you treat customers|with you people].
  [Your service is|The way you run things is] [a disgrace|a joke|appalling][.|!]
  I am sick of [chasing you for everything|being passed around|having to beg for help][.|!]
  Why is EVERYTHING such a [battle|struggle] with you? [I have had enough.|It is infuriating.]
  It is outrageous that I have to [waste my time writing to you|spell this out for you][.|!]
  I have run out of patience with [your company|you], and I am [really|extremely] angry.
calm: |
  [Thanks|Thank you|Many thanks] [in advance|for your help|for looking into this].
  I [appreciate|am grateful for] any help you can give.
  I hope you are having a good [week|day].
  Your team has always been [helpful|good to us].
  [|Sorry to trouble you.]
aside: |
  P.S. [Back in {month}|Last year|Some time ago] I wrote to you about {matter}. That [was resolved|is resolved now], so [no action is needed|you can ignore it].
  [For the record|By the way], our old ticket about {matter} is [resolved|closed] and has nothing to do with this one.
  You may see an earlier message from us about {matter}. It was [settled|resolved] [long ago|months ago].
matter.billing: "[a double charge|a wrong invoice|a late refund]"
matter.shipping: "[a lost parcel|a late delivery|a box damaged in transit]"
matter.account: "[a forgotten password|a locked profile|our two-step codes]"
matter.technical: "[a crash on start-up|an error in the exports|a sync bug]"
matter.cancellation: "[ending a second subscription|giving notice on another contract]"
matter.sales: "[a quote for more seats|a demo|volume pricing]"
matter.product: "[|our use of |the set-up of ]{item}"
enquiry: |
  {background} {topic} {wish}
  {topic} {wish} {detail}
  {background} {topic}¶¶{wish} {detail}
  {topic}¶¶{wish}
topic: |
  I have [a few|some|two] questions about {item} that the [guide|handbook|website] does not cover.
  We [started using|took on] {item} in {month}, and [I would like to go over|we need to review] how it is set up for us.
  This is about {item}, which [our front desk|the night shift|our second branch] uses [every day|now and then].
  [Something has come up|A question has come up] with {item}, and it is easier to explain [on a call|in person].
  I am [preparing|writing] our [yearly review|internal notes|staff training] on {item} and need a few points checked.
  [Who|Which of your teams] looks after {item}? Our [old|usual] contact has moved on.
wish: |
  [Could|Can] somebody from the right team [call me|get in touch|write back]?
  Please pass this to whoever [is responsible for it|knows it best|handles that product].
  [Fifteen minutes|Half an hour] with one of your people should be enough.
  [Let me know|Tell me] what you need from our side to get started.
