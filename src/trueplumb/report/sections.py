"""What a report is made of. Every string here is plain text, never markup."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal

from trueplumb.evidence.findings import Captions, Finding
from trueplumb.evidence.verdicts import Verdict

# A number picks the colour of one of several models.
Tone = Literal["main", "alert", "good", "open", "soft", "plain"] | int
Numbers = Sequence[float]

# Control characters, the marks that reorder the text around them, and what XML cannot hold.
_HIDDEN = re.compile(
    "[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def visible(text: str) -> str:
    """Spell out the characters that would steer a terminal or reorder a page."""
    return _HIDDEN.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def lead_and_rest(finding: Finding) -> tuple[str, list[str]]:
    """Split a finding's text after its first sentence."""
    lead = Captions.of(finding).lead or finding.text.partition(". ")[0].removesuffix(".") + "."
    return lead, [rest] if (rest := finding.text.removeprefix(lead).strip()) else []


@dataclass(frozen=True)
class Ruling:
    """A verdict or the name of some advice, its first sentence, and what supports it."""

    verdict: Verdict | Literal["ADVICE", "SAVING", "COSTS", "NEXT", "SIGNAL", "UNVALIDATED"]
    lead: str
    paragraphs: Sequence[str]
    title: str | None = None


@dataclass(frozen=True)
class Heading:
    """The title of what follows. A `minor` one stands under another."""

    text: str
    minor: bool = False


@dataclass(frozen=True)
class Paragraph:
    """Running text."""

    text: str


@dataclass(frozen=True)
class Notes:
    """A list of things to know."""

    items: Sequence[str]


@dataclass(frozen=True)
class Code:
    """Lines of a program, kept as they are."""

    text: str


@dataclass(frozen=True)
class Table:
    """Rows of cells. The columns in `numeric` are aligned to the right.

    A page shows a `folded` one as those words, until they are clicked.
    """

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    numeric: Collection[int] = ()
    folded: str | None = None


@dataclass(frozen=True)
class Band:
    """A range of y at each x."""

    label: str
    x: Numbers
    low: Numbers
    high: Numbers


@dataclass(frozen=True)
class Reference:
    """A thin unlabelled line to read the rest against."""

    x: Numbers
    y: Numbers


@dataclass(frozen=True)
class Line:
    """A labelled curve, dashed if its tone is plain."""

    label: str
    tone: Tone
    x: Numbers
    y: Numbers


@dataclass(frozen=True)
class Dots:
    """Points whose areas follow their weights, from 0 to 1."""

    label: str
    tone: Tone
    x: Numbers
    y: Numbers
    weights: Numbers


@dataclass(frozen=True)
class Bars:
    """A histogram, standing on `base` if there is one."""

    label: str
    tone: Tone
    edges: Numbers
    heights: Numbers
    base: Numbers | None = None


@dataclass(frozen=True)
class Mark:
    """An upright line at one x, crossed by its interval if there is one."""

    label: str
    tone: Tone
    x: float
    interval: tuple[float, float] | None = None


@dataclass(frozen=True)
class Spans:
    """A value with its interval at each y."""

    label: str
    tone: Tone
    y: Numbers
    x: Numbers
    low: Numbers
    high: Numbers


Layer = Band | Reference | Line | Dots | Bars | Mark | Spans


@dataclass(frozen=True)
class Plot:
    """A plot's numbers and words, apart from its drawing. Ticks name the places 0, 1, 2."""

    title: str
    caption: str
    x_label: str
    y_label: str
    layers: Sequence[Layer]
    x_range: tuple[float, float]
    y_range: tuple[float, float] | None = None
    x_ticks: Sequence[str] = ()
    y_ticks: Sequence[str] = ()


@dataclass(frozen=True)
class Plots:
    """Plots side by side."""

    plots: Sequence[Plot]


ScreenSection = Ruling | Paragraph | Notes | Code | Table
Section = ScreenSection | Heading | Plots


@dataclass(frozen=True)
class Document:
    """A report: `screen` is the short form for a terminal, `page` the whole.

    A `long` one has links to its headings, and is written in LaTeX too. One with a `seal`, the
    hashes of what it is about, is also written as a card that takes commentary. `caveats` pass or
    fail no gate, and yet belong in any summary of the verdicts.
    """

    title: str
    subtitle: str
    screen: Sequence[ScreenSection]
    page: Sequence[Section]
    long: bool = False
    seal: str | None = None
    caveats: Sequence[str] = ()
