# Rules of words, to copy and change
# The option with the most matches wins. Words match whole and in any case; /this/ is a pattern.
rules:
  billing: [invoice, charged, "/refund(s|ed)?/"]
  delivery: [parcel, courier, tracking number]
# The answer when nothing matches. Without it, the rules abstain.
default: billing
