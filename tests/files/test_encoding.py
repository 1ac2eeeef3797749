import codecs

import pytest
from hypothesis import given
from hypothesis import strategies as st

from trueplumb.errors import InputError
from trueplumb.files.file import File
from trueplumb.files.reader import read_table

HEADER = "true_label,predicted,confidence\n"
LABELS = [
    ("cp1250", "zwrot płatność wysyłka"),
    ("cp1250", "vrácení doručení platba"),
    ("cp1250", "visszatérítés szállítás előfizető"),
    ("cp1251", "возврат доставка оплата"),
    ("cp1251", "да нет"),
    ("cp1251", "Так Ні"),
    ("cp1251", "ДА НЕТ"),
    ("cp1253", "ΝΑΙ ΟΧΙ"),
    ("gbk", "猫 狗"),
    ("cp874", "แมว สุนัข"),
    ("cp1252", "crème thé Größe"),
    ("cp1252", "café tea"),
    ("cp1253", "επιστροφή παράδοση πληρωμή"),
    ("shift_jis", "返品 配送 支払い"),
    ("shift_jis", "はい いいえ"),
    ("iso8859-2", "zwrot płatność wysyłka"),
    ("gbk", "退货 配送 付款"),
    # The first of these is valid UTF-8 too.
    ("gbk", "状态 配送 付款"),
    *((unicode, "退货 café Ні") for unicode in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le")),
]


@pytest.mark.parametrize(("before", "repeats"), [(0, 1), (0, 40), (30_000, 1)])
@pytest.mark.parametrize(("encoding", "labels"), LABELS)
def test_labels_are_kept_as_written(encoding, labels, before, repeats):
    rows = "".join(f"{label},{label},0.9\n" for label in labels.split())
    text = HEADER + "ok,ok,0.5\n" * before + rows * repeats
    file = File("rows.csv", text.encode(encoding))
    assert file.text == "".join(file.lines()) == text


@given(st.text(st.characters(exclude_categories=["Cs", "Cc"])))
def test_valid_utf8_is_never_misread(text):
    text = f"# charset=koi8-r ~{{ +AGE- {text}"
    assert File("a.txt", text.encode()).text == text


def test_an_encoding_other_than_utf8_is_named():
    text = HEADER + "возврат,оплата,0.9\nдоставка,оплата,0.4\n"
    assert read_table(File("a.csv", text.encode("cp1251"))).form == "CSV, Windows-1251"
    assert read_table(File("a.csv", text.encode("utf-8-sig"))).form == "CSV"


def test_a_last_line_that_is_cut_short_leaves_the_rest_of_utf8_alone():
    lines = [f"{at},退货和付款\n".encode() for at in range(30)]
    text = File("rows.csv", b"".join([*lines, lines[0][:-2]])).text
    assert text.startswith(b"".join(lines).decode())


@pytest.mark.parametrize(
    ("start", "end"),
    [
        ("café\n".encode() * 3, "thé\ncrème\ncafé\n".encode("cp1252")),
        ("café\n".encode() * 3, b"don\x92t\n"),
        ("退货\n配送\n付款\n".encode(), "退货".encode()[:-1] + b"\n"),
        (codecs.BOM_UTF8 + b"a\nb\nc\n", "thé\ncrème\nGröße\n".encode("cp1252")),
    ],
)
def test_a_file_that_is_partly_utf8_is_refused_at_its_line(start, end):
    with pytest.raises(InputError, match=r"a\.csv, line 4: this is not UTF-8"):
        read_table(File("a.csv", start + end))
