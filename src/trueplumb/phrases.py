"""How counts, figures and users' words are written into sentences."""

import math
from collections.abc import Iterable


def counted(n: int, noun: str, plural: str | None = None) -> str:
    """Write "1 row" or "1,200 rows"."""
    return f"{n:,} {noun if n == 1 else plural or noun + 's'}"


def shortened(text: str, limit: int) -> str:
    """Put text on one line of at most `limit` characters."""
    line = " ".join(text[: limit * 4].split())
    return line if len(line) <= limit else line[: limit - 1] + "…"


def short_name(name: str, limit: int) -> str:
    """Cut the middle from a model's name, since those of one family differ at the end."""
    head = limit // 4
    return name if len(name) <= limit else f"{name[:head]}…{name[head + 1 - limit :]}"


def quoted(value: object) -> str:
    """Quote a user's value, cut to a length that a message can hold."""
    return f'"{shortened(str(value), 50)}"'


def listed(items: Iterable[str], *, most: int = 6, longest: int = 60) -> str:
    """Join items with commas, and count those past the first few."""
    words = [shortened(item, longest) for item in items]
    if len(words) <= most:
        return ", ".join(words)
    return f"{', '.join(words[: most - 1])} and {len(words) - most + 1:,} more"


def decimals(value: float) -> int:
    """Return three places, or as many as two significant digits need, up to six."""
    return 3 if abs(value) < 5e-7 else min(max(3, 1 - math.floor(math.log10(abs(value)))), 6)


def figure(value: float) -> str:
    """Write a figure such as an ECE."""
    return f"{value:.{decimals(value)}f}"


def at_most(bound: float) -> str:
    """Write an upper bound, rounded up so that what is printed is still a bound."""
    places = decimals(bound)
    return f"{math.ceil(_steps(bound, places)) / 10**places:.{places}f}"


def at_least(bound: float) -> str:
    """Write a lower bound, rounded down."""
    places = decimals(bound)
    return f"{math.floor(_steps(bound, places)) / 10**places:.{places}f}"


def percent(share: float) -> str:
    """Write a share, with more places when it is close to none or to all."""
    return f"{share * 100:.{max(decimals(round(min(share, 1 - share), 9)) - 2, 1)}f}%"


def p_value(p: float) -> str:
    """Write a p-value. Simulation cannot resolve one below 0.001."""
    return "p < 0.001" if p < 0.001 else f"p = {p:.{3 if p < 0.1 else 2}f}"


def exact_percent(share: float) -> str:
    """Write a share that somebody chose, such as a limit, with all of its digits."""
    return f"{100 * share:.10g}%"


def percent_bound(share: float, *, up: bool) -> str:
    """Write a bound on a share, rounded outwards."""
    places = max(decimals(round(min(share, 1 - share), 9)), 3)
    steps = (math.ceil if up else math.floor)(_steps(share, places))
    return f"{steps / 10 ** (places - 2):.{places - 2}f}%"


def points(tolerance: float) -> str:
    """Write a tolerance in percentage points."""
    return f"{100 * tolerance:g} percentage {'point' if tolerance == 0.01 else 'points'}"


def sureness(alpha: float) -> str:
    """Write "with 95% confidence". A share of alpha is rounded down."""
    return f"with {math.floor(1e4 * (1 - alpha) + 1e-6) / 100:g}% confidence"


def amount(cost: float) -> str:
    """Write a cost in the user's own unit, to three significant digits or as a whole number."""
    size = abs(cost)
    places = 0 if size < 1e-12 else max(2 - math.floor(math.log10(size)), 0)
    return f"{round(cost, places) + 0.0:,.{places}f}"


def dollars(usd: float) -> str:
    """Write a sum of money, in cents or, if it is small, to three significant digits."""
    if usd >= 1:
        return f"${usd:,.2f}"
    whole, _, part = amount(usd).partition(".")
    return f"${whole}.{part.rstrip('0'):0<2}"


def duration(seconds: float) -> str:
    """Write a latency."""
    return f"{amount(seconds)} s" if seconds >= 1 else f"{amount(max(seconds, 1e-6) * 1000)} ms"


def _steps(bound: float, places: int) -> float:
    """Count a bound in units of its last place, without the noise that would round it outwards."""
    return round(bound * 10.0**places, 9)
