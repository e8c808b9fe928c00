"""One table of loans, and the many forms in which people save it."""

import csv
import datetime
import gzip
import io

import numpy as np
import polars as pl

HEADER = ["id", "income", "debt ratio", "age", "city", "cover", "joined", "owner", "sex", "approved"]
INCOME, RATIO, AGE, CITY, COVER, JOINED, OWNER, SEX, APPROVED = range(1, 10)


def loans(n=240, seed=0):
    """Rows of text as a tidy CSV file has them."""
    rng = np.random.default_rng(seed)
    rows = []
    for i in range(n):
        sex = "female" if rng.random() < 0.4 else "male"
        income, ratio = rng.normal(30_000 + 9_000 * (sex == "male"), 16_000), rng.uniform(0.05, 0.6)
        city = str(rng.choice(["Zürich", "New York", "Malmö, Skåne"]))
        merit = income / 16_000 - 4 * ratio + (city == "Zürich") + rng.normal()
        joined = datetime.date(2015, 1, 1) + datetime.timedelta(int(rng.integers(3000)))
        age = "" if i % 17 == 3 else str(rng.integers(18, 80))
        cover, owner = rng.choice(["None", "unknown", "full", ""]), rng.choice(["true", "false"])
        cells = [f"{i:05}", f"{income:.2f}", f"{ratio:.3f}", age, city, cover, joined, owner, sex]
        rows.append([*map(str, cells), "yes" if merit > 1.2 else "no"])
    return rows


def as_text(rows, header=HEADER, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n", **dialect}).writerows([header, *rows] if header else rows)
    return text.getvalue()


def changed(rows, columns, change, every=1):
    return [
        [change(cell) if j in columns and i % every == 0 else cell for j, cell in enumerate(row)]
        for i, row in enumerate(rows)
    ]


def money(rows, pattern, marks=",."):
    swap = str.maketrans(",.", marks)
    rows = changed(rows, [INCOME], lambda cell: pattern.format(float(cell)).translate(swap))
    return changed(rows, [RATIO], lambda cell: cell.translate(swap))


def dated(rows, pattern):
    return changed(rows, [JOINED], lambda cell: datetime.date.fromisoformat(cell).strftime(pattern))


def blanks(rows, word):
    return changed(rows, [AGE, COVER], lambda cell: cell or word)


def typed(rows):
    return pl.read_csv(as_text(rows).encode(), try_parse_dates=True, schema_overrides={"id": pl.String})


def as_parquet(rows):
    typed(rows).write_parquet(stream := io.BytesIO())
    return stream.getvalue()


def as_workbook(sheets):
    """Each sheet is a list of rows of Python values."""
    import xlsxwriter

    options = {"default_date_format": "dd/mm/yyyy", "strings_to_formulas": False}
    with xlsxwriter.Workbook(stream := io.BytesIO(), options) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return stream.getvalue()


def _accounting(cell):
    return f"(${-float(cell):,.2f})" if cell.startswith("-") else f"${float(cell):,.2f}"


FORMS = {
    "semicolons": lambda rows: as_text(rows, delimiter=";"),
    "tabs": lambda rows: as_text(rows, delimiter="\t"),
    "pipes": lambda rows: as_text(rows, delimiter="|"),
    "sep line": lambda rows: "sep=;\n" + as_text(rows, delimiter=";"),
    "all quoted": lambda rows: as_text(rows, quoting=csv.QUOTE_ALL),
    "spaces round quotes": lambda rows: as_text(rows, quoting=csv.QUOTE_ALL).replace('","', '" , "'),
    "decimal commas": lambda rows: as_text(money(rows, "{:.2f}", ".,"), delimiter=";"),
    "quoted decimal commas": lambda rows: as_text(money(rows, "{:.2f}", ".,")),
    "thousands commas": lambda rows: as_text(money(rows, "{:,.2f}")),
    "thousands points": lambda rows: as_text(money(rows, "{:,.2f} €", ".,"), delimiter=";"),
    "thousands spaces": lambda rows: as_text(money(rows, "{:,.2f}", "\u202f,"), delimiter=";"),
    "thousands apostrophes": lambda rows: as_text(money(rows, "CHF {:,.2f}", "'.")),
    "dollars": lambda rows: as_text(money(rows, "${:,.2f}")),
    "accounting": lambda rows: as_text(changed(rows, [INCOME], _accounting)),
    "percent": lambda rows: as_text(changed(rows, [RATIO], lambda cell: f"{float(cell):.1%}")),
    "utf-8 with a mark": lambda rows: as_text(rows).encode("utf-8-sig"),
    "utf-16": lambda rows: as_text(rows, delimiter="\t").encode("utf-16"),
    "gzip": lambda rows: gzip.compress(as_text(rows).encode("utf-16")),
    "crlf": lambda rows: as_text(rows, lineterminator="\r\n"),
    "cr": lambda rows: as_text(rows, lineterminator="\r"),
    "no last line end": lambda rows: as_text(rows).rstrip(),
    "title": lambda rows: "Loans; by city, 2024\nExported,today\n\n" + as_text(rows),
    "two headers": lambda rows: as_text([HEADER, *rows], header=[f"Q{n}" for n in range(10)]),
    "units": lambda rows: as_text([["", "$", "%", "(years)", *[""] * 6], *rows]),
    "joined files": lambda rows: as_text(rows[:99]) + as_text(rows[99:]),
    "empty rows": lambda rows: as_text([*rows[:9], [], [" "], *rows[9:], [""] * 10]),
    "empty columns": lambda rows: as_text([["", *row, ""] for row in rows], header=["", *HEADER, ""]),
    "header spelling": lambda rows: as_text(rows, header=[f" {name.upper()} " for name in HEADER]),
    "letter case": lambda rows: as_text(changed(rows, [CITY, OWNER, SEX, APPROVED], str.upper, every=9)),
    "stray spaces": lambda rows: as_text(changed(rows, range(10), " {}\xa0".format, every=3)),
    "repeated name": lambda rows: as_text(
        [[*row, row[AGE], row[APPROVED]] for row in rows], header=[*HEADER, "age", "approved"]
    ),
    **{f"missing as {w}": lambda rows, w=w: as_text(blanks(rows, w)) for w in ("NA", "N/A", "NaN", "null", "?")},
    "day first": lambda rows: as_text(dated(rows, "%d.%m.%Y")),
    "month first": lambda rows: as_text(dated(rows, "%m/%d/%y")),
    "month names": lambda rows: as_text(dated(rows, "%B %d, %Y")),
    "timestamps": lambda rows: as_text(dated(rows, "%Y-%m-%dT01:00:00+01:00")),
    "parquet": as_parquet,
    "xlsx": lambda rows: as_workbook({"Notes": [["Loans"]], "Data": [["Loans"], [], HEADER, *typed(rows).rows()]}),
}


def rezipped(book, changes):
    """A workbook with some parts changed. Each change takes a part's bytes, and gives the new ones in pieces."""
    import zipfile

    packed = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(book)) as old, zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as new:
        for name in old.namelist():
            with new.open(name, "w") as part:
                part.writelines(changes.get(name, lambda xml: [xml])(old.read(name)))
    return packed.getvalue()
