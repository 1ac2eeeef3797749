"""Paid work needs a ceiling, `--yes` or a confirmation; and a ceiling needs prices."""

from collections.abc import Mapping, Sequence

from trueplumb.engine.limits import Terms
from trueplumb.engine.money.budget import Account
from trueplumb.engine.money.estimate import Estimate
from trueplumb.engine.money.pricing import Tariff
from trueplumb.engine.watcher import Watcher
from trueplumb.errors import TrueplumbError
from trueplumb.phrases import counted, dollars, quoted


def agreed_terms(
    terms: Terms, estimates: Sequence[Estimate], account: Account, watcher: Watcher
) -> Terms:
    """Return the terms under which the work may begin, or refuse it."""
    paid = [found for found in estimates if found.paid]
    if (ceiling := terms.max_cost_usd) is not None:
        if refusal := unpriced(estimates):
            raise TrueplumbError(refusal)
        if warning := too_low(ceiling, estimates, account):
            watcher.say(warning)
        return terms
    if not paid or terms.agreed:
        return terms
    offer = " ".join(map(in_words, paid))
    if (answer := watcher.confirm(f"{offer} Go on?")) is None:
        raise TrueplumbError(
            f"{offer} Nothing was sent. Give a ceiling with --max-cost-usd, or agree with --yes."
        )
    if not answer:
        raise TrueplumbError("Nothing was sent.")
    return terms.model_copy(update={"agreed": True})


def allows(terms: Terms, tariff: Tariff) -> bool:
    """Say whether the terms let a request be sent."""
    if not tariff.paid:
        return True
    return terms.agreed if terms.max_cost_usd is None else tariff.rate is not None


def too_low(ceiling: float, estimates: Sequence[Estimate], account: Account) -> str | None:
    """Say that a ceiling is likely to stop the run, if that is so."""
    expected = sum(found.usd or 0.0 for found in estimates if found.paid and not found.conditional)
    if not expected or expected + account.most <= ceiling:
        return None
    more = f" on top of {dollars(account.most)}" if account.sent else ""
    return (
        f"This would cost about {dollars(expected)}{more}, so the ceiling of {dollars(ceiling)} "
        "may stop it early. The rows go in a random order, and those answered are measured."
    )


def require_known_spend(account: Account, tariffs: Mapping[str, Tariff]) -> None:
    """Refuse a ceiling on a run that has bought replies at no known price."""
    if count := sum(n for name, n in account.unpriced.items() if tariffs[name].paid):
        raise TrueplumbError(
            f"This run has bought {counted(count, 'reply', 'replies')} at no known price, so a "
            "ceiling on the whole run cannot be kept. Resume without --max-cost-usd, or start a "
            "new run with it: the cache holds what was answered."
        )


def unpriced(estimates: Sequence[Estimate]) -> str | None:
    """Say why no ceiling can be kept, if that is so."""
    for found in estimates:
        if found.tariff is not None and found.requests and found.usd is None:
            return (
                f"{found.model} has no known price, so --max-cost-usd cannot be kept. Give the "
                f"price of {quoted(found.tariff.service.asked)} in --prices FILE "
                "(`trueplumb models prices` prints a template, which can also mark it free), or "
                "go without a ceiling."
            )
    return None


def in_words(found: Estimate) -> str:
    """Say what one model would be asked, and at what cost."""
    count = f"{'up to ' * found.conditional}{counted(found.requests, 'request')}"
    if found.tariff is None:
        return f"{found.model} would answer {count} in this process, at no charge."
    cost = "at a price that is not known"
    if found.usd is not None and found.most_usd is not None:
        cost = f"for about {dollars(found.usd)} and at most {dollars(found.most_usd)}"
    words = f"{found.model} would be sent {count} at {found.tariff.service.endpoint.url}, {cost}."
    if found.checks:
        words += f" That includes a fresh sample of {found.checks:,}, to check its older replies."
    if found.if_changed:
        words += f" If the sample differs, up to {found.if_changed:,} more are sent."
    return words
