import pytest

from trueplumb.files.file import File
from trueplumb.files.reader import read_table


def table_of(text):
    return read_table(File("a.txt", text.encode()))


def cells(table):
    return [list(row) for row in zip(*(c.values.to_list() for c in table.columns), strict=True)]


@pytest.mark.parametrize("rows", [2, 300])
@pytest.mark.parametrize(
    ("above", "line", "expected"),
    [
        ("p;y\n", "0,9;1", ["0,9", "1"]),
        ("", "0,2;0,8", ["0,2", "0,8"]),
        ("Results, March\nBy us, today\n\np;y\n", "0,9;1", ["0,9", "1"]),
        ("Results\np,y\n", "0.9,1", ["0.9", "1"]),
        ("p,y\n", '"0,9",1', ["0,9", "1"]),
        ("p|y\n", "0,9|1", ["0,9", "1"]),
        ("sep=:\np:y\n", "0,9:1", ["0,9", "1"]),
        ("y\ttop\n", '1\t["a","b"]', ["1", '["a","b"]']),
        ("y;probs\n", "a;{'a': 0.2, 'b': 0.8}", ["a", "{'a': 0.2, 'b': 0.8}"]),
        ("y,probs\n", "1,[0.1; 0.9]", ["1", "[0.1; 0.9]"]),
        ("labels,p\n", "a|b,0.3", ["a|b", "0.3"]),
        ("label, text\n", 'a, "b, c"', ["a", "b, c"]),
        ("text,label\n", 'a 5" disk,b', ['a 5" disk', "b"]),
        ("text,label\n", '"Hi" he said,b', ["Hi he said", "b"]),
        ("text\tlabel\n", '"Hi" he said\tb', ['"Hi" he said', "b"]),
        ("label,text\n", 'a,"' + "x;y\n" * 250 + '"', ["a", "x;y\n" * 250]),
        ("# p y\n", "0.9  1", ["0.9", "1"]),
    ],
    ids=lambda value: str(value)[:20],
)
def test_cells_are_split_alike_at_any_size(above, line, expected, rows):
    assert cells(table_of(above + f"{line}\n" * rows)) == [expected] * rows


def test_fasttexts_lines_are_split_after_the_label():
    table = table_of("__label__a Hi, you\n__label__b No, thanks\n__label__a Well, yes\n")
    assert cells(table)[0] == ["__label__a", "Hi, you"]


def test_one_column_of_sentences_is_not_split_at_its_commas():
    texts = ["Where is it", "Well, no", "It never came to me", "Please cancel it"]
    assert cells(table_of("\n".join(["text", *texts]))) == [[text] for text in texts]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_lines_are_counted_through_quoted_breaks_and_stray_quotes(end):
    lines = ["sep=,", "note,p", '"a', 'b",0.1', "", '"open,0.2', "c,0.3,9", '"d",0.4', "e"]
    table = table_of(end.join(lines))
    assert cells(table) == [[f"a{end}b", "0.1"], ['"open', "0.2"], ["d", "0.4"], ["e", ""]]
    assert table.lines.tolist() == [3, 6, 8, 9]
    assert [row.line for row in table.unread] == [7]


def test_decimal_commas_between_commas_are_set_aside():
    table = table_of("y,p\na,0.5\nb,0,75\na,0.25\n")
    assert table.column("p").numbers.tolist() == [0.5, 0.25]
    assert table.unread[0].cause == "it has 3 cells where the table has 2"
