"""Ask a chat model for two rewrites of a file, and read the code from its replies."""

import ast
import re

from trueplumb.engine.results import Results
from trueplumb.errors import InputError
from trueplumb.evidence.ledger import Ledger
from trueplumb.evidence.plan import Plan
from trueplumb.models.lineup import Lineup
from trueplumb.questions import WRITE, Answer, Request
from trueplumb.refactor.plan.experiment import Experiment, settings_of
from trueplumb.refactor.records import CandidateRecord
from trueplumb.refactor.source.program import encoded_like, parsed
from trueplumb.refactor.source.syntax import Definition

STYLES = {
    "conservative": "Make small, safe improvements to names and structure, and keep its algorithm.",
    "bold": "Restructure it freely, into the clearest and most idiomatic Python that you can "
    "write.",
}
_FENCED = re.compile(r"^ *(`{3,})[^\n`]*\n(.*?)^ *\1`*[ \t]*$", re.DOTALL | re.MULTILINE)


def requests_of(plan: Plan) -> list[Request]:
    """Return a request for each style. If functions are named, only those are to be rewritten."""
    if not (settings := settings_of(plan)).models:
        return []
    source, names = Experiment(plan).original.source(settings.files[0]), settings.functions
    what = f"{', '.join(names)} in this Python file" if names else "this Python file"
    fence = "`" * max(3, *(len(run) + 1 for run in re.findall("`*", source)))
    return [
        Request(
            id=style,
            model=settings.models[0],
            state=f"Refactor {what}. {how} It must behave exactly as it does now, for every input: "
            "the same results, exceptions, output and side effects, under the same public names "
            f"and signatures. Reply with the whole file, in one code block.\n\n{fence}python\n"
            f"{source.rstrip()}\n{fence}",
            questions={"reply": WRITE},
        )
        for style, how in STYLES.items()
    ]


def proposed(plan: Plan, ledger: Ledger) -> list[CandidateRecord]:
    """Return the candidate of each style that the model's replies hold."""
    requests, (route,) = requests_of(plan), Lineup.of(plan).routes.values()
    source = Experiment(plan).original.source(settings_of(plan).files[0])
    records = [CandidateRecord(candidate=r.id, problem="the model was not asked") for r in requests]
    for at, answer, use, _ in Results(ledger, route, requests, in_order=False):
        records[at] = CandidateRecord(candidate=requests[at].id, by=use.step.model)
        try:
            records[at].text = rewrite_in(answer, source)
        except InputError as error:
            records[at].problem = str(error)
    return records


def rewrite_in(answer: Answer, source: str) -> str:
    """Return the file that a reply proposes. An `InputError` says why it holds none."""
    if answer.failure or not answer.text:
        raise InputError(f"the model gave no answer ({answer.cause or 'it is no text'})")
    reply = answer.text.rpartition("</think>")[2].replace("\r\n", "\n")
    blocks = [code for _, code in _FENCED.findall(reply)]
    if answer.truncated and not blocks:
        raise InputError(
            "its reply was cut short. To allow more, add ,max_tokens=N to the model's name"
        )
    ours, why = _defined(ast.parse(source)), "its reply defines none of the file's functions"
    usable = []
    for code in blocks or [reply]:
        try:
            theirs = _defined(parsed(encoded_like(b"", code), "its reply"))
            usable.append((len(ours.keys() & theirs), code))
        except InputError as error:
            why = str(error).partition(". Mend")[0] if blocks else "its reply holds no code block"
    # Where a reply shows the file twice, the rewrite is the later.
    shared, code = max(reversed(usable), key=lambda block: block[0], default=(0, ""))
    if not shared:
        raise InputError(why)
    code = code.rstrip() + "\n"
    public = {name for name in ours if not name.startswith("_")}
    return code if public <= _defined(ast.parse(code)).keys() else _spliced(source, code)


def _defined(tree: ast.Module) -> dict[str, Definition]:
    return {node.name: node for node in tree.body if isinstance(node, Definition)}


def _spliced(source: str, code: str) -> str:
    """Put a reply that holds only some of the file in the place of the definitions it repeats."""
    lines, theirs = source.split("\n"), _defined(ast.parse(code))
    replaced = [node for name, node in _defined(ast.parse(source)).items() if name in theirs]
    for node in reversed(replaced):
        start = min(own.lineno for own in (node, *node.decorator_list)) - 1
        lines[start : node.end_lineno] = code.rstrip().split("\n") if node is replaced[0] else []
    return "\n".join(lines)
