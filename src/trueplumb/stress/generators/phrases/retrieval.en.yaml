# The hole `item` is filled in lower case, so it never starts a sentence.
kind: "[speaker|vacuum cleaner|projector|drone|air purifier|label printer|baby monitor|desk fan]"
query: |
  {asks}
  [Quick question.|One thing before I order.|Asking for a customer.|I could not find this on the box.|Sorry if this is obvious.] {asks}
  {asks} [Thanks.|I need it for a comparison.|The leaflet does not say.|A short answer is fine.]
passage: |
  {fact}
  {fact} [See the leaflet for details.|This applies in all regions.|Ask your dealer if in doubt.|Last reviewed in [March|June|October].|The same holds for every colour.]
  [From the support pages.|Owners often ask about this.|Good to know.|From section <2-14>.|A note for dealers.] {fact}
asks.warranty: |
  How long is the warranty on {item}?
  For how long is {item} [guaranteed|covered against defects]?
fact.warranty: |
  We repair defects in {item} free of charge for <12-60> months from purchase.
  The [warranty|guarantee] on {item} [runs for|lasts] <2-6> years.
  Buyers of {item} are covered against defects for <12-48> months.
asks.battery: |
  How long does {item} run on one charge?
  What is the battery life of {item}?
fact.battery: |
  A full charge keeps {item} going for [about|up to] <2-30> hours.
  The battery in {item} lasts <2-30> hours [in normal use|at medium power].
  Unplugged, {item} works for [roughly|around] <2-30> hours.
asks.weight: |
  How [heavy is {item}|much does {item} weigh]?
  What is the weight of {item}?
fact.weight: |
  Without its packaging, {item} weighs <1-4>.<1-9> kg.
  On the scales, {item} comes to <400-2900> grams.
  At <400-2900> grams, {item} is easy to carry.
asks.heat: |
  How hot can it get before {item} [stops working|should be switched off]?
  What is the highest operating temperature for {item}?
fact.heat: |
  Do not use {item} above <35-55> degrees Celsius.
  The highest temperature at which {item} works reliably is <35-55> degrees Celsius.
  Above <35-55> degrees Celsius, {item} shuts itself down.
asks.returns: |
  How long do I have to send {item} back if I change my mind?
  What is the return period for {item}?
fact.returns: |
  You may return {item} for a full refund within <14-90> days.
  Customers who change their mind about {item} have <14-90> days to send it back.
  We take {item} back, unused, for up to <14-90> days after delivery.
asks.range: |
  How far from my phone can {item} be and still connect?
  What is the wireless range of {item}?
fact.range: |
  In the open, {item} stays connected at up to <10-300> metres.
  The wireless signal of {item} reaches [about|up to] <10-300> metres.
  Keep your phone within <10-90> metres of {item}, or the link will drop.
asks.cleaning: |
  How often should I clean {item}?
  What is the recommended cleaning interval for {item}?
fact.cleaning: |
  Wipe {item} with a [dry|damp] cloth every <2-12> weeks.
  We advise cleaning {item} once every <2-12> weeks.
  Brush the dust out of {item} every <10-60> days.
asks.noise: |
  How [loud|noisy] is {item} at full power?
  What is the top noise level of {item}?
fact.noise: |
  At its highest setting, {item} [produces|measures] <35-85> dB.
  From one step away, {item} is never louder than <35-85> decibels.
  Expect up to <35-85> dB from {item} at full power.
asks.reset: |
  How do I [reset {item}|restore {item} to its factory settings]?
  What is the way to erase all the settings on {item}?
fact.reset: |
  To reset {item}, hold the [power|mode|pairing] button for <3-20> seconds.
  Pressing the [power|mode] button <3-7> times returns {item} to its factory settings.
  A pin held in the [rear|side] hole of {item} for <3-20> seconds erases all settings.
aside: |
  [An earlier search|A search from last {weekday}|A previous visitor's search], now [resolved|closed], was: "{asks}"
aside.manual: |
  [An earlier search|A search from last {weekday}], now [resolved|closed], was about [a typo in|a broken link to|a printed copy of] the {name} manual.
