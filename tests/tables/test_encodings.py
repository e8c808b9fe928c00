"""Text in any usual code page comes back as it was written."""

import pytest

WESTERN = ["£12 each", "naïve", "Tromsø", "Malmö Skåne", "Cefalù", "m²", "it’s", "São Paulo", "1º 2ª"]
OTHERS = [
    ("cp1250", "Łódź Kraków Gdańsk"),
    ("cp1250", "muž žena"),
    ("cp1250", "Győr Pécs"),
    ("cp1251", "муж жен"),
    ("cp1253", "Αθήνα Θεσσαλονίκη"),
    ("cp932", "男性 女性"),
    ("cp949", "남성 여성"),
    ("big5", "台北 高雄 臺中"),
    ("big5", "男 女"),
    ("gbk", "北京 上海 广州"),
    ("gbk", "男 女"),
    ("utf-16-le", "Москва Самара"),
    ("utf-32", "é ü"),
]


@pytest.mark.filterwarnings("ignore:Feature")
@pytest.mark.parametrize("separator", ",|")
@pytest.mark.parametrize(("encoding", "words"), [("cp1252", f"{word} plain") for word in WESTERN] + OTHERS)
def test_words_come_back(read, column_table, encoding, words, separator):
    cells = words.split() * 20
    assert read(column_table(cells, separator).encode(encoding)).X["x"].to_list() == cells


def test_a_late_change_of_encoding_is_refused(read, column_table):
    with pytest.raises(ValueError, match="--encoding"):
        read(column_table(["Zürich"] * 60_000).encode() + "Zürich\t1\ta\t0\n".encode("cp1252"))
