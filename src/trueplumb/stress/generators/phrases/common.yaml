# Slots that every bank has, unless it gives its own.
given: "[Ada|Amir|Bea|Carlos|Dana|Elif|Femi|Greta|Hana|Ivo|Jun|Kofi|Lena|Mateo|Nia|Omar|Priya|Quinn|Rosa|Sven|Tara|Uma|Viktor|Wen|Yara|Zoe]"
surname: "{NAME}"
person: "{given} {surname}"
firm: "{NAME}"
company: "{firm} [Labs|Logistics|Foods|Studio|Partners|Works|Textiles|Media|Instruments|Print]"
month: "[January|February|March|April|May|June|July|August|September|October|November|December]"
weekday: "[Monday|Tuesday|Wednesday|Thursday|Friday]"
