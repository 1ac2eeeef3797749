import ast
import re
from collections import Counter, defaultdict
from pathlib import Path

import pytest

import trueplumb
from benchmarks.verdicts import judge, table
from benchmarks.verdicts.rows import Rate, Simulation

SOURCE = Path(trueplumb.__file__).parent
# The places that give a verdict and do not name the finding, whose ids only a trial shows. A new
# one needs a row whose simulation reaches it.
UNNAMED = {"calibration": 7, "stress": 1, "judge": 2, "monitor": 1}


def listed(instrument):
    return {id_ for row in table.ROWS[instrument] for id_ in row.ids}


def text_of(node):
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None


def ruled_ids(code):
    """Yield the id of each finding that the code gives a verdict, or None if it is not in sight."""
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.Dict):
            fields = dict(zip(map(text_of, node.keys), node.values, strict=True))
            if "verdict" in fields and text_of(fields.get("id")):
                yield text_of(fields["id"])
        elif isinstance(node, ast.Call):
            name = ast.unparse(node.func).rpartition(".")[2]
            fields = {keyword.arg: keyword.value for keyword in node.keywords}
            first = fields.get("id") or next(iter(node.args), None)
            ruled = name in ("Finding", "finding") and "verdict" in fields
            if ruled or (name == "Claim" and text_of(first)):
                yield text_of(first)
            elif name == "model_copy" and isinstance(update := fields.get("update"), ast.Dict):
                new = dict(zip(map(text_of, update.keys), update.values, strict=True))
                # INCONCLUSIVE claims nothing, so it cannot be wrong.
                if (
                    "verdict" in new
                    and "id" not in new
                    and text_of(new["verdict"]) != "INCONCLUSIVE"
                ):
                    yield None


def test_each_way_to_give_a_verdict_is_seen():
    code = """
Finding(id="a", verdict=v)
scope.finding("b", text, verdict=v)
update = {"id": "c", "verdict": v}
Claim("d", scope)
found.model_copy(update={"verdict": v})
Finding(id="a figure", n=1)
"""
    assert list(ruled_ids(code)) == ["a", "b", "c", "d", None]


def test_every_finding_that_the_source_gives_a_verdict_has_a_row():
    found = defaultdict(list)
    for path in SOURCE.rglob("*.py"):
        if re.search(r"verdict(=|\":)|Claim\(", code := path.read_text("utf-8")):
            parts = path.relative_to(SOURCE).parts
            owners = [part for part in parts if part in table.ROWS] or ["calibration"]
            found[owners[-1]] += ruled_ids(code)
    assert all(found[instrument] for instrument in table.ROWS)
    assert not [(name, id_) for name in found for id_ in set(found[name]) - {None} - listed(name)]
    assert {name: ids.count(None) for name, ids in found.items() if None in ids} == UNNAMED


def test_every_check_in_the_manual_of_stress_has_a_row():
    page = table.PAGE.with_name("stress.md").read_text("utf-8")
    rows = page[page.index("| Suite | Check |") :].partition("\n\n")[0].splitlines()[2:]
    checks = {id_ for row in rows for id_ in re.findall(r"`(\w+)`", row.split("|")[2])}
    assert checks == listed("stress") - {"stress", "suite"}


@pytest.mark.parametrize("instrument", ["stress", "judge"])
def test_the_verdicts_that_a_trial_gives_are_those_of_the_rows(instrument, monkeypatch):
    monkeypatch.setattr(judge, "CONVERSATIONS", 20)
    rows = [row for row in table.ROWS[instrument] if isinstance(row, Rate)]
    rows = [row for row in rows if row.ids != ("surface",)]
    # A trial may be told which one check to give.
    keys = ((r.limit.trial, r.limit.trials, r.ids[0] in r.limit.args and r.ids) for r in rows)
    simulations = dict(zip(keys, (row.limit for row in rows), strict=True)).values()
    given = {id_ for simulation in simulations for id_ in simulation.run(0)}
    assert given == {name for row in rows for name in (*row.ids, row.key) if name}


def tallied(rate, trials):
    """Return tallies in which every verdict of every row comes at one rate."""
    rows = [row for own in table.ROWS.values() for row in own if isinstance(row, Rate)]
    counts = Counter({table.TRIALS: trials})
    for row in rows:
        key = row.key or row.ids[0]
        counts |= Counter({key: trials} | {(key, v): round(rate * trials) for v in row.right})
    return rows, dict.fromkeys(table.simulations(rows), counts)


def test_the_pages_rows_are_the_scripts():
    def without_figures(page):
        lines = [line.split("|") for line in page.splitlines()]
        return [cells[:5] + cells[7:] for cells in lines]

    page = table.PAGE.read_text("utf-8")
    rebuilt = table.with_table(page, table.table(table.ROWS, tallied(0.5, 10)[1]))
    assert rebuilt != page
    assert without_figures(rebuilt) == without_figures(page)


@pytest.mark.parametrize(("rate", "promises"), [(0.012, ()), (0.06, (0.01,)), (0.07, (0.01, 0.05))])
def test_only_a_rate_significantly_over_its_promise_breaks_it(rate, promises):
    rows, tallies = tallied(rate, 1_000)
    expected = sum(len(row.right) for row in rows if row.promised in promises)
    assert len(list(table.broken(rows, tallies))) == expected


def test_a_finding_that_never_comes_is_no_rate_of_zero():
    silent = Simulation(lambda _: {"other": {"HOLDS"}}, 3)
    row = Rate(("renamed",), "a case", silent, "another", {"HOLDS": silent})
    with pytest.raises(LookupError, match="renamed"):
        list(table.broken([row], {silent: table.tally(silent, range(3))}))
