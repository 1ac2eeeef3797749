"""Paid work needs a ceiling or the user's agreement, and a ceiling needs prices."""

from collections.abc import Mapping, Sequence

from trueplumb.engine.limits import Terms
from trueplumb.engine.money.budget import Account
from trueplumb.engine.money.costs import Tariff
from trueplumb.engine.money.estimate import Estimate
from trueplumb.engine.watcher import Watcher
from trueplumb.errors import TrueplumbError
from trueplumb.phrases import counted, dollars, quoted
from trueplumb.questions import Request
from trueplumb.spelling import named


def agreed_terms(
    terms: Terms,
    estimates: Sequence[Estimate],
    account: Account,
    tariffs: Mapping[str, Tariff],
    watcher: Watcher,
) -> Terms:
    """Return the terms under which the work may begin, or refuse it."""
    if (ceiling := terms.max_cost_usd) is not None:
        if count := sum(n for name, n in account.unpriced.items() if tariffs[name].paid):
            raise TrueplumbError(
                f"This run has bought {counted(count, 'reply', 'replies')} at no known price, so a "
                f"ceiling on the whole run cannot be kept. Resume without {named('max_cost_usd')}, "
                "or start a new run with it: the cache holds what was answered."
            )
        if refusal := unpriced(estimates):
            raise TrueplumbError(refusal)
        if warning := too_low(ceiling, estimates, account):
            watcher.say(warning)
        return terms
    if terms.agreed or not (offer := " ".join(in_words(own) for own in estimates if own.paid)):
        return terms
    if (answer := watcher.confirm(f"{offer} Go on?")) is None:
        raise TrueplumbError(
            f"{offer} Nothing was sent. Give a ceiling with {named('max_cost_usd')}, or agree "
            f"with {named('yes', True)}."
        )
    if not answer:
        raise TrueplumbError("Nothing was sent.")
    return terms.model_copy(update={"agreed": True})


def too_low(ceiling: float, estimates: Sequence[Estimate], account: Account) -> str | None:
    """Say that a ceiling is likely to stop the run, if that is so."""
    expected = sum(share.usd or 0.0 for share in estimates if share.paid and not share.conditional)
    if not expected or expected + account.most <= ceiling:
        return None
    more = f" on top of {dollars(account.most)}" if account.sent else ""
    return (
        f"This would cost about {dollars(expected)}{more}, so the ceiling of {dollars(ceiling)} "
        "may stop it early. The rows go in a random order, and those answered are measured."
    )


def unpriced(estimates: Sequence[Estimate]) -> str | None:
    """Say why no ceiling can be kept, if that is so."""
    for share in estimates:
        if share.tariff is not None and share.requests and share.usd is None:
            return (
                f"{share.model} has no known price, so {named('max_cost_usd')} cannot be kept. "
                f"Give the price of {quoted(share.tariff.service.asked)} in "
                f"{named('prices', 'FILE')} (`trueplumb models prices` prints a template, which "
                "can also mark it free), or go without a ceiling."
            )
    return None


def after_revision(tariff: Tariff, request: Request, body: bytes, rows: int) -> str:
    """Say what the rest of a run can cost, when its requests have changed since it was agreed."""
    if not tariff.paid or (bound := tariff.bound(request, tariff.revised(request, body))) is None:
        return ""
    most = dollars(bound * rows * tariff.service.samples)
    return f" {counted(rows, 'row')} like this one can then cost up to {most}, with no ceiling."


def in_words(share: Estimate) -> str:
    """Say what one model would be asked, and at what cost."""
    is_most = share.conditional or share.may_stop
    count = f"{'up to ' if is_most else ''}{counted(share.requests, 'request')}"
    if share.tariff is None:
        return f"{share.model} would answer {count} in this process, at no charge."
    cost = "at a price that is not known"
    if share.usd is not None and share.most_usd is not None:
        cost = f"for about {dollars(share.usd)} and at most {dollars(share.most_usd)}"
    words = f"{share.model} would be sent {count} at {share.tariff.service.endpoint.url}, {cost}."
    if share.checks:
        words += f" That includes a fresh sample of {share.checks:,}, to check its older replies."
    if share.if_changed:
        words += f" If the sample differs, up to {share.if_changed:,} more are sent."
    return words
