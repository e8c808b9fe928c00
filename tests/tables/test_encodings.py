"""UTF-8 and text with a byte-order mark need no flag. No other encoding is guessed."""

import codecs

import pytest

pytestmark = pytest.mark.filterwarnings("ignore:Feature")


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1252", "£12 naïve"),
        ("cp1250", "muž žena"),
        ("cp1251", "муж жен"),
        ("cp932", "男性 女性"),
        ("utf-16-le", "Москва Самара"),
        ("utf-16-be", "plain text"),
    ],
)
def test_other_text_is_an_error_until_its_encoding_is_named(read, column_table, encoding, words):
    cells = words.split() * 20
    content = column_table(cells).encode(encoding)
    with pytest.raises(ValueError, match=f"--encoding {encoding if 'utf' in encoding else 'cp1252'}"):
        read(content)
    assert read(content, encoding=encoding).X["x"].to_list() == cells


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
@pytest.mark.parametrize("flag", [None, "cp1252"])
def test_a_byte_order_mark_decides(read, column_table, encoding, flag):
    cells = ["Zürich", "東京"] * 9
    content = codecs.encode("\ufeff" + column_table(cells), encoding)
    assert read(content, encoding=flag).X["x"].to_list() == cells


def test_a_late_change_of_encoding_is_an_error_that_shows_the_place(read, column_table):
    with pytest.raises(ValueError, match="Malm.*--encoding"):
        read(column_table(["Zürich"] * 30_000).encode() + "Malmö\t1\ta\t0\n".encode("cp1252"))
