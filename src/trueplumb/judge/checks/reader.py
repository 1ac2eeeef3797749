"""Read checks from YAML. Every mistake is named with its line."""

import difflib
import re
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field

from trueplumb.errors import InputError
from trueplumb.files.documents import Place, as_record, read_located
from trueplumb.judge.checks import invisiblebench
from trueplumb.judge.checks.check import (
    EVERY,
    YES,
    Asked,
    Check,
    Clause,
    Cue,
    Fact,
    Sees,
    Speaker,
    Window,
)
from trueplumb.judge.checks.code_reader import code_question, is_code
from trueplumb.judge.checks.rules import MOST_FACTS, impossible
from trueplumb.judge.files import files_in
from trueplumb.phrases import listed, quoted

_WORD = r"\w[\w-]*"
_CLAUSE = re.compile(rf"(not )?({_WORD})(?: is ({_WORD}))?(?: in first ([1-9]\d?))?")
_KEYWORDS = ("not", "and", "or", "is", "in")
_MOST_OPTIONS = 255


def in_order(pair: Sequence[float]) -> Sequence[float]:
    """Refuse what is no pair of thresholds."""
    if len(pair) != 2 or not 0 <= pair[0] <= pair[1] <= 1:
        raise ValueError("Give the most that means no and the least that means yes: [0.35, 0.65]")
    return pair


def _filled(text: str) -> str:
    if not text.strip():
        raise ValueError("Write something there")
    return text.strip()


def _severity(stated: object) -> str:
    if not (match := re.fullmatch("[Ss]?([1-5])", str(stated))):
        raise ValueError("Give 1 to 5, where 5 is the gravest")
    return match[1]


Text = Annotated[str, AfterValidator(_filled)]
Texts = Annotated[list[Text], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)]
_Pair = Annotated[list[float], AfterValidator(in_order)]


class Written(BaseModel, extra="forbid", coerce_numbers_to_str=True):
    """A map in a file that is written by hand, where an unknown key is a mistake."""

    @classmethod
    def at(cls, content: object, place: Place) -> Self:
        """Read one. Where its first field is required, a plain text stands for that alone."""
        first, field = next(iter(cls.model_fields.items()))
        is_short = isinstance(content, str) and field.is_required()
        return as_record({first: content} if is_short else content, cls, place)


class _Question(Written):
    ask: Text
    yes: Text | None = None
    no: Text | None = None
    options: Annotated[
        dict[str, str] | None,
        BeforeValidator(lambda v: dict.fromkeys(map(str, v), "") if isinstance(v, list) else v),
    ] = None
    sees: Sees = "dialogue"
    per: Literal["turn", "sentence"] = "turn"
    thresholds: _Pair | None = None


class _Cue(Written):
    when: Texts
    speaker: Speaker | None = None
    at_least: Annotated[int, Field(ge=1, le=100)] = 1


class _Check(Written):
    id: Text | None = None
    name: Text | None = None
    dimension: Text | None = None
    severity: Annotated[int, BeforeValidator(_severity)] = 3
    summary: str = ""
    tolerance: Annotated[float, Field(gt=0, lt=1)] | None = None
    min_replies: Annotated[int, Field(ge=1)] = 1
    memory: bool | None = None
    thresholds: _Pair | None = None
    questions: dict[str, object]
    cue: object = None
    window: Window | None = None
    applies_if: Texts = []
    fail_if: Texts = []
    pass_if_any: Texts = []
    never_called: Texts = []


def read_checks(sources: Iterable[str]) -> list[Check]:
    """Read files, folders and packs. The gravest checks come first."""
    checks: dict[str, tuple[Check, Place]] = {}
    for source in sources:
        root, files = files_in(source, "checks")
        for file in files:
            content, place = read_located(str(file))
            if invisiblebench.is_beside_checks(content, file) and len(files) > 1:
                continue
            path = file.relative_to(root)
            is_theirs = invisiblebench.fits(content)
            check = (invisiblebench.check_in if is_theirs else _check)(content, place, path)
            _require_sense(check, place)
            first, where = checks.setdefault(check.id, (check, place))
            if first != check:
                raise InputError(
                    f"{place.at('id')}: {where.name} has the id {quoted(check.id)} too. "
                    "Give each check its own."
                )
    return sorted((check for check, _ in checks.values()), key=lambda c: (-c.severity, c.id))


def _check(content: object, place: Place, path: Path) -> Check:
    written, questions, cue = _Check.at(content, place), {}, None
    for name, own in written.questions.items():
        where = place.at("questions", name)
        if is_code(own):
            questions[name] = code_question(own, where)
        else:
            questions[name] = _question(own, where, written.thresholds)
        _name(name, where)
    questions = _with_callers(questions, place.at("questions"))

    def clauses(text: str, where: Place) -> tuple[Clause, ...]:
        return tuple(
            _clause(own, questions, where) for own in " ".join(text.split()).split(" and ")
        )

    def entries(key: str) -> list[tuple[Clause, ...]]:
        ways = [clauses(text, place.at(key, at)) for at, text in enumerate(getattr(written, key))]
        if key == "pass_if_any":
            return ways
        return [tuple(_of_each_call(own, questions) for own in way) for way in ways]

    if written.cue is not None:
        short = {"when": written.cue} if isinstance(written.cue, list) else written.cue
        stated, where = _Cue.at(short, place.at("cue")), place.at("cue", "when")
        ways = [clauses(own, where) for text in stated.when for own in text.split(" or ")]
        if not ways or any(len(way) > 1 for way in ways):
            raise InputError(f"{where}: a cue is one clause. Ask it as one question.")
        when, *more = (way[0] for way in ways)
        codes = [questions[own.fact.question].code for own in (when, *more)]
        is_call = any(code and code.kind == "calls" for code in codes)
        if is_call and stated.speaker == "user":
            raise InputError(f"{where}: the user calls no tool. Write `speaker: assistant`.")
        speaker = stated.speaker or ("assistant" if is_call else "user")
        cue = Cue(when=when, speaker=speaker, at_least=stated.at_least, or_when=tuple(more))
    id_ = written.id or "-".join(re.findall(_WORD, path.stem))
    _name(id_.replace(".", "-"), place.at("id"))
    if written.thresholds and all(asked.code for asked in questions.values()):
        raise InputError(f"{place.at('thresholds')}: code needs no thresholds. Remove them.")
    return Check(
        **written.model_dump(include={"severity", "tolerance", "min_replies", "memory"}),
        id=id_,
        name=written.name or id_,
        dimension=written.dimension or "/".join(path.parts[:-1]) or "general",
        summary=written.summary.strip(),
        questions=questions,
        cue=cue,
        window=written.window or ("reply" if cue else "all"),
        applies_if=sum(entries("applies_if"), ()),
        fail_if=tuple(entries("fail_if")),
        pass_if_any=sum(entries("pass_if_any"), ()),
        never_called=tuple(written.never_called),
    )


def _of_each_call(clause: Clause, questions: dict[str, Asked]) -> Clause:
    """Make `not NAME` true if any call lacks the conditions, so that a sound one hides no other."""
    code = questions[clause.fact.question].code
    if clause.wanted or not (code and code.kind == "calls" and code.calls) or code.condition:
        return clause
    return (
        Clause(clause.fact._replace(option=EVERY), False) if code.calls.has_conditions else clause
    )


def _with_callers(questions: dict[str, Asked], place: Place) -> dict[str, Asked]:
    """Tell each question with `same` whose arguments to compare: those of the check's `calls`."""
    codes = {name: asked.code for name, asked in questions.items() if asked.code}
    calls = (code.calls for code in codes.values() if code.kind == "calls")
    callers = tuple(dict.fromkeys(tool for own in calls if own for tool in own.tools))
    for name, code in ((name, code) for name, code in codes.items() if code.same):
        if not callers:
            raise InputError(
                f"{place.at(name, 'same')}: `same` compares an earlier call with one of this turn. "
                "Add a question that says which: {calls: TOOL}."
            )
        bound = code.model_copy(update={"callers": callers})
        questions[name] = questions[name].model_copy(update={"code": bound})
    return questions


def _name(name: str, place: Place) -> str:
    if not re.fullmatch(_WORD, name) or name in _KEYWORDS:
        raise InputError(
            f"{place}: {quoted(name)} cannot be a name. Use one word of letters, digits, - and _, "
            f"other than {listed(_KEYWORDS)}."
        )
    return name


def _question(content: object, place: Place, thresholds: list[float] | None) -> Asked:
    written = _Question.at(content, place)
    options = {"no": written.no, YES: written.yes}
    if written.options is not None:
        where = place.at("options")
        if written.yes or written.no:
            raise InputError(f"{where}: a choice has no `yes` or `no`. Describe each option.")
        if not 2 <= len(written.options) <= _MOST_OPTIONS:
            raise InputError(f"{where}: a choice needs 2 to {_MOST_OPTIONS} options. Give them.")
        options = {_name(o, where.at(o)): t.strip() or None for o, t in written.options.items()}
    if written.sees == "conversation" and written.per == "sentence":
        raise InputError(f"{place.at('per')}: a whole conversation is asked about once. Remove it.")
    pair = written.thresholds or thresholds
    return Asked(
        ask=written.ask,
        options=options,
        is_choice=written.options is not None,
        sees=written.sees,
        by_sentence=written.per == "sentence",
        thresholds=(pair[0], pair[1]) if pair else None,
    )


def _clause(text: str, questions: dict[str, Asked], place: Place) -> Clause:
    if not (match := _CLAUSE.fullmatch(text)):
        either = " For `or`, give `fail_if` one entry for each." if " or " in text else ""
        raise InputError(
            f"{place}: {quoted(text)} is not a clause. Write `NAME`, `not NAME`, `NAME is OPTION` "
            f"or `NAME in first 2`, and join clauses with `and`.{either}"
        )
    negated, name, option, first = match.groups()
    if name not in questions:
        raise InputError(f"{place}: there is no question {quoted(name)}. {_near(name, questions)}")
    question = questions[name]
    if question.is_choice and option not in question.options:
        fault = f"{name} has no option {quoted(option)}" if option else f"{name} is a choice"
        raise InputError(
            f"{place}: {fault}. Write `{name} is OPTION`. {_near(option or '', question.options)}"
        )
    if option and not question.is_choice:
        raise InputError(f"{place}: {name} is a yes/no question. Write `{name}` or `not {name}`.")
    if first and question.code and question.code.kind != "text":
        raise InputError(
            f"{place}: `in first` counts sentences, and {name} reads no text. Remove it."
        )
    if first and not (question.by_sentence or question.code):
        raise InputError(
            f"{place}: `in first` counts sentences. Add `per: sentence` to the question {name}."
        )
    return Clause(Fact(name, option or YES, int(first) if first else None), not negated)


def _near(name: str, known: Collection[str]) -> str:
    close = difflib.get_close_matches(name, known, n=1)
    return f"Did you mean {close[0]}?" if close else f"Use one of {listed(known, most=12)}."


def _require_sense(check: Check, place: Place) -> None:
    if not (check.fail_if or check.pass_if_any):
        raise InputError(f"{place}: this check can never fail. Add `fail_if` or `pass_if_any`.")
    if check.window in (("all",) if check.cue else ("reply", "onwards")):
        remedy = "Use reply, onwards or last" if check.cue else "Add a `cue`, or use all or last"
        raise InputError(
            f"{place.at('window')}: the window `{check.window}` is for a check "
            f"{'without' if check.cue else 'with'} a cue. {remedy}."
        )
    used = {fact.question for fact, _ in check.uses}
    for name in (name for name in check.questions if name not in used):
        raise InputError(
            f"{place.at('questions', name)}: no clause uses the question {name}. Use it in the "
            "rule, or remove it."
        )
    cues = [own.fact for own in check.cue.clauses] if check.cue else []
    if any(check.questions[fact.question].sees == "conversation" for fact in cues):
        raise InputError(f"{place.at('cue')}: a cue is about one turn. Use `applies_if` instead.")
    if (n := len({*check.facts, *(cues if len(cues) > 1 else ())})) > MOST_FACTS:
        raise InputError(
            f"{place.at('questions')}: the rule rests on {n} answers about a reply, "
            f"and the limit is {MOST_FACTS}. Split the check."
        )
    if never := impossible(check):
        raise InputError(
            f"{place.at('fail_if' if check.fail_if else 'pass_if_any')}: no answers would make "
            f"this check {never.lower()}. Look for clauses that repeat or contradict one another."
        )
