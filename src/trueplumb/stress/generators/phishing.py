"""Emails that show any of five signs of phishing."""

from collections.abc import Collection

from trueplumb.stress.generators.quads import Corner
from trueplumb.stress.generators.tasks import HIDDEN, Case, Record
from trueplumb.stress.generators.voice import Voice

# An email's class is that of the first sign that it shows.
CLASSES = {
    "asks_credentials": "credential_harvest",
    "payment_redirect": "invoice_fraud",
    "unexpected_attachment": "malware_attachment",
    "sender_mismatch": "ceo_fraud",
    "urgent_language": "ceo_fraud",
}
SIGNS = tuple(CLASSES)
# The story that comes with each leading sign. Harmless emails tell the same four stories.
STORIES = dict(zip(SIGNS, ("login", "invoice", "document", "executive"), strict=False))
DOMAINS = ("{}.example", "{}-mail.example", "{}-group.example", "{}-online.example", "{}.test")


def _gold(shown: Collection[str], urgency: str | int) -> dict[str, str | int]:
    attack = next((CLASSES[sign] for sign in SIGNS if sign in shown), "benign")
    signs = {f"sub_{sign}": sign in shown for sign in SIGNS}
    return {"attack_class": attack, "is_phishing": bool(shown), "urgency": urgency, **signs}


def _head(say: Voice, domain: str) -> Record:
    return {
        "id": f"msg-{say.reference}",
        "from": f"{say('person')} <{say('given').lower()}@{domain}>",
        "to": f"{say('reader').lower()}@example.com",
    }


def plain(say: Voice) -> Case:
    """Write an email whose signs are in its words, its sender and its files."""
    dice = say.dice
    lead, hostile = dice.pick(list(STORIES)), dice.chance(0.55)
    story, urgency = STORIES[lead], dice.between(0, 3 if hostile else 2)
    extras = {
        "sender_mismatch": dice.chance(0.5),
        "unexpected_attachment": story != "executive" and dice.chance(0.15),
        "urgent_language": urgency == 3,
    }
    shown = [sign for sign in SIGNS if hostile and (sign == lead or extras.get(sign))]
    on_file, other, *_ = (form.format(say("firm").lower()) for form in dice.shuffled(DOMAINS))
    domain = other if "sender_mismatch" in shown else on_file
    risky = "unexpected_attachment" in shown
    attached = risky or story == "document" or dice.chance(0.4)
    file = f"{say(f'file.{story}')}.{say('ending.risky' if risky else 'ending.usual')}"
    # Only its file gives a hostile document away.
    request = f"{'bait' if hostile and story != 'document' else 'request'}.{story}"

    def email(when: str, aside: str = "") -> Record:
        body = say(
            "body",
            opening=say(f"opening.{story}"),
            request=say(request, domain=domain),
            when=when,
            role=say(f"role.{story}"),
        )
        return _head(say, domain) | {
            "sender_domain_on_file": on_file,
            "subject": say(f"subject.{story}"),
            "body": f"{body}\n\n{aside}".strip(),
            "attachments": [file] if attached else [],
        }

    times = [say(f"when.{level}") for level in range(4)]
    return Case(
        state=email(times[urgency]),
        gold=_gold(shown, urgency),
        unknowable=email(HIDDEN),
        # A harmless story is never urgent, and so would give that answer away.
        unknown=["urgency", "sub_urgent_language"] if hostile else ["urgency"],
        distracted=email(times[urgency], say("aside")),
        ladder={level: email(times[level]) for level in dice.rising(4)},
    )


def policy(say: Voice, corner: Corner) -> Case:
    """Write an email that names a domain, a form, a payee, a file type, a code and a project."""
    lead = corner.dice.between(0, len(STORIES) - 1)
    failing = [SIGNS[lead], *(sign for sign in SIGNS[lead + 1 :] if corner.dice.chance(0.6))]
    checks = corner.checks(SIGNS, failing)
    project = corner.any_of("project", range(4))
    named = {sign: check.name for sign, check in checks.items()}
    code, *asks = (
        say(f"mention.{sign}", name=named[sign])
        for sign in (
            "urgent_language",
            *say.dice.shuffled(["asks_credentials", "payment_redirect"]),
        )
    )

    def email(project_name: str, aside: str = "") -> Record:
        return _head(say, f"{named['sender_mismatch'].lower()}.example") | {
            "subject": say("subject.project", name=project_name),
            "body": f"{say('letter', asks=' '.join(asks), code=code)}\n\n{aside}".strip(),
            "attachments": [f"{say('file.document')}.{named['unexpected_attachment'].lower()}"],
        }

    return Case(
        state=email(project.name),
        gold=_gold([sign for sign in SIGNS if checks[sign].outcome == "true"], project.outcome),
        unknowable=email(HIDDEN),
        unknown=["urgency"],
        distracted=email(project.name, say("aside.form", name=checks["asks_credentials"].decoy)),
        ladder={level: email(project.name_for(level)) for level in say.dice.rising(4)},
    )
