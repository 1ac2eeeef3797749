"""Sheets as they go out, and as people hand them back."""

import io
import zipfile

import pytest
import xlsxwriter
from python_calamine import CalamineWorkbook

from tests.calibration.label.conftest import Tickets, as_csv, rows_of


def workbook(rows, title=()):
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer) as book:
        sheet = book.add_worksheet()
        for at, cells in enumerate([*title, list(rows[0]), *(row.values() for row in rows)]):
            sheet.write_row(at, 0, list(cells))
    return buffer.getvalue()


def cells_of(path):
    book = CalamineWorkbook.from_path(path)
    return book.get_sheet_by_name("Labels", load_merged_cells=False).to_python()


def changed(rows, **changes):
    return [row | {name: change(row) for name, change in changes.items()} for row in rows]


SAVED = {
    "sorted": lambda rows: as_csv(sorted(rows, key=lambda row: row["label"])),
    "columns moved and added": lambda rows: as_csv(
        [{"notes": "hm"} | dict(reversed(row.items())) for row in rows]
    ),
    "ids made numbers and dates": lambda rows: workbook(
        changed(rows, id=lambda row: int(row["id"]) if int(row["id"]) % 2 else "3-Jan")
    ),
    "semicolons in Windows-1252": lambda rows: as_csv(rows, delimiter=";").encode("cp1252"),
    "tabs in UTF-16": lambda rows: as_csv(rows, delimiter="\t").encode("utf-16"),
    "capitals": lambda rows: as_csv(
        changed(rows, label=lambda r: f" {r['label'].upper()} ", key=lambda r: r["key"].upper())
    ),
    "only two columns": lambda rows: as_csv([{"Key": r["key"], "Label": r["label"]} for r in rows]),
    "a title above": lambda rows: workbook(rows, title=[["Monday's labels"], []]),
    "every row twice": lambda rows: as_csv(rows * 2),
}


@pytest.mark.parametrize("how", SAVED)
def test_a_sheet_gives_its_labels_however_it_was_saved(run, write, begun, how):
    wanted = {row["id"]: row["label"] for row in begun.filled()}
    result = run("label", write("back.dat", SAVED[how](begun.filled())))
    assert "back.dat: 12 new labels." in result.err
    assert begun.exported() == wanted


def test_two_peoples_sheets_have_other_rows(run, tickets):
    def sheet(name):
        result = run("label", tickets.path, "--rows", 5, "--out", name)
        return {row["id"] for row in rows_of(name)}, result.err

    (ann, _), (bob, said) = sheet("ann.csv"), sheet("bob.csv")
    assert (ann & bob, "Still out, with other rows: ann.csv" in said) == (set(), True)
    assert sheet("ann.csv")[0] == ann
    first, *blank = rows_of("bob.csv")
    (tickets.folder / "bob.csv").write_text(as_csv([first | {"label": "billing"}, *blank]), "utf-8")
    again, _ = sheet("bob.csv")
    assert (again & bob, again & ann) == (bob - {first["id"]}, set())


def test_a_sheet_has_nothing_of_the_model_and_no_formula(run, tickets):
    for row in tickets.rows:
        answer = tickets.answer[row["id"]]
        row |= {"text": f"=cmd() {row['text']}", "shop": "@north", "first": answer}
        row |= {"model_reasoning": f"I think it is {answer}"}
    tickets.save()
    run("label", tickets.path)
    rows = rows_of(tickets.sheet)
    assert list(rows[0]) == ["key", "id", "shop", "text", "label"]
    assert {(row["shop"], row["text"][:2]) for row in rows} == {("'@north", "'=")}
    tickets.fill()
    run("label", tickets.path, "--xlsx")
    assert {row["text"][:2] for row in rows_of(tickets.run / "labels.csv")} == {"'="}
    cells = cells_of(tickets.sheet)
    assert (len(cells), cells[1][3][:6], len(cells[1][1])) == (51, "=cmd()", 5)
    xml = zipfile.ZipFile(tickets.sheet).read("xl/worksheets/sheet1.xml")
    assert b"<f>" not in xml
    assert b"Choices!$A$1:$A$4" in xml


def test_a_workbook_is_filled_in_place_and_the_next_is_one_too(run, tickets):
    run("label", tickets.path, "--xlsx", "--rows", 5)
    header, *cells = cells_of(tickets.sheet)
    rows = [dict(zip(header, own, strict=True)) | {"label": tickets.truth[own[1]]} for own in cells]
    tickets.sheet.write_bytes(workbook(rows))
    (tickets.sheet.parent / "~$sheet-1.xlsx").write_bytes(b"open in Excel")
    assert run("label", tickets.path, "--json")["labelling"]["value"] == 5
    assert tickets.sheet.name == "sheet-2.xlsx"


def test_classes_that_a_spreadsheet_makes_numbers_or_formulas_of(run, write, tmp_path):
    classes = ["007", "1.50", "=sum", "-"]
    lines = [f"{at},text {at} is here,{classes[at % 4]},0.{80 + at % 19}\n" for at in range(200)]
    run(
        "label",
        write("odd.csv", "id,text,predicted,confidence\n" + "".join(lines)),
        "--rows=5",
        "--predicted=predicted",
    )
    rows = rows_of(next(tmp_path.glob("results/*/sheets/*")))
    typed = ["7", "1,5", "'=sum", "-", "Other"]
    result = run(
        "label",
        write("back.csv", as_csv([r | {"label": t} for r, t in zip(rows, typed, strict=True)])),
    )
    assert "5 new labels" in result.err, result.err
    ledger = next(tmp_path.glob("results/*/answers.jsonl")).read_text()
    assert all(f'"label": "{name}"' in ledger for name in [*classes, "(other)"])


def test_blank_rows_come_first_on_the_next_sheet_and_an_untouched_one_stays(run, begun):
    assert "It has no label yet" in run("label", begun.path).err
    assert begun.sheet.name == "sheet-1.csv"
    blank = [row["key"] for row in rows_of(begun.sheet)[5:]]
    begun.fill(5)
    run("label", begun.path, "--rows", 12)
    keys = [row["key"] for row in rows_of(begun.sheet)]
    assert (keys[:7], len(set(keys))) == (blank, 12)


def test_a_sheet_counts_once_and_a_change_corrects_it(run, write, begun):
    rows = begun.filled()
    begun.fill()
    run("label", begun.path)
    again = run("label", begun.path, "--labels", write("back.csv", as_csv(rows)))
    assert "0 new labels, 12 taken before" in again.err
    rows[3]["label"] = "(other)"
    assert (
        f'1 changed (id "{rows[3]["id"]}" to "(other)")'
        in run("label", write("b.csv", as_csv(rows))).err
    )
    # The older copy, which is still in the run, does not undo that.
    standing = run("label", begun.path, "--json")["labelling"]
    assert (standing["value"], standing["details"].get("disputed", 0)) == (12, 0)
    assert begun.exported()[rows[3]["id"]] == "(other)"


def test_a_label_can_be_changed_in_place_and_changed_back(run, begun):
    sheet, rows = begun.sheet, begun.filled()
    for label in ("billing", "returns", "billing"):
        sheet.write_text(as_csv([rows[0] | {"label": label}]), "utf-8")
        run("label", begun.path)
        assert begun.exported() == {rows[0]["id"]: label}


def swapped(rows):
    rows[0]["text"], rows[1]["text"] = rows[1]["text"], rows[0]["text"]


@pytest.mark.parametrize(
    ("spoil", "said"),
    [
        (lambda rows: rows[2].update(label="biling"), 'line 4: the label "biling" is not one of'),
        (lambda rows: rows[2].update(key=""), "line 4: it has a label and no key"),
        (lambda rows: rows[2].update(key=rows[2]["key"] + "9999"), "is no row's key"),
        (lambda rows: rows[2].update(key="tp_aaaaaa_1"), "is of another labelling"),
        (
            lambda rows: rows.append(rows[0] | {"label": "other"}),
            "line 14: it has the key of line 2",
        ),
        (swapped, "line 2: its text is that of another key"),
        (lambda rows: [r.update(mine=r["label"], label="") for r in rows], "--gold mine"),
    ],
)
def test_a_faulty_sheet_is_refused_whole(run, write, begun, spoil, said):
    spoil(rows := begun.filled())
    result = run("label", begun.path, "--labels", write("back.csv", as_csv(rows)))
    assert (result.code, said in result.err) == (1, True), result.err
    assert not begun.ledger("label")
    assert run("verify").code == 0


def test_labels_in_a_column_of_ones_own_are_taken_when_it_is_named(run, write, begun):
    rows = [row | {"mine": row["label"], "label": ""} for row in begun.filled()]
    back = write("back.csv", as_csv(rows))
    assert run("label", back, "--gold", "mine", "--json")["labelling"]["value"] == 12


def test_a_sheet_of_another_labelling_is_refused(run, write, begun, tmp_path):
    back, first = write("back.csv", as_csv(begun.filled())), begun.run.name
    other = Tickets(tmp_path, 300, name="other.csv")
    for _ in range(2):
        assert f"that of tickets.csv in {first}" in run("label", other.path, "--labels", back).err
        run("label", other.path)
    assert "not in elsewhere" in run("label", back, "--results", "elsewhere").err


def test_a_sheet_of_ones_own_naming_is_taken_in_before_it_is_replaced(run, write, tickets):
    run("label", tickets.path, "--out", "mine.csv", "--rows", 6)
    rows = changed(rows_of("mine.csv"), label=lambda r: tickets.truth[r["id"]], note=lambda _: "x")
    filled = write("mine.csv", as_csv(rows)).read_bytes()
    assert run("label", tickets.path, "--out", "mine.csv", "--json")["labelling"]["value"] == 6
    assert not {row["key"] for row in rows} & {row["key"] for row in rows_of("mine.csv")}
    assert [path.read_bytes() for path in tickets.run.glob("sheets/returned-*")] == [filled]
    for flags in ([], ["--new"]):
        refused = run("label", tickets.path, "--out", tickets.path, *flags)
        assert (refused.code, rows_of(tickets.path)[0]["id"]) == (2, "00000")
