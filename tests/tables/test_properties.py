"""Random tables come back as written, and damaged ones end in a result or a clear error."""

import csv
import gzip
import random
import subprocess
import sys
from pathlib import Path

import pytest
from messy import as_text

WORDS = ["a b", 'say "hi"', "x,y", "p;q", "t\tu", "m|n", "two\nlines", "é", "None", "=1+1", "it's", '5" tall']


@pytest.mark.parametrize("seed", range(20))
def test_random_tables_come_back(read, seed):
    rng = random.Random(seed)
    n, swap = rng.randint(30, 60), str.maketrans(",.", rng.choice([",.", ".,", " ,"]))
    pattern, blank = rng.choice(["{:.2f}", "{:,.2f}", "€{:,.2f}"]), rng.choice(["", "NA", "?", "null"])
    features = {}
    for number in range(rng.randint(1, 6)):
        words = rng.sample(WORDS, 4)
        numeric = rng.random() < 0.5
        column = [round(rng.uniform(-1e6, 1e6), 2) if numeric else rng.choice(words) for _ in range(n)]
        features[f"{rng.choice(WORDS)} {number}"] = [None if rng.random() < 0.1 else v for v in column]
    table = features | {"g": rng.choices("ab", k=n), "y": rng.choices(["no", "yes"], k=n)}
    names = rng.sample(list(table), len(table))

    def cell(value):
        return pattern.format(value).translate(swap) if isinstance(value, float) else value or blank

    text = rng.choice(["", "A title\n\n"]) + as_text(
        [[cell(table[name][row]) for name in names] for row in range(n)],
        header=names,
        delimiter=rng.choice(",;\t|"),
        lineterminator=rng.choice(["\n", "\r\n"]),
        quoting=rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    )
    content = text.encode(encoding := rng.choice(["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"]))
    flag = encoding if encoding in ("utf-16-le", "cp1252") else None
    examples = read(gzip.compress(content) if rng.random() < 0.3 else content, encoding=flag)
    assert examples.X.to_dict(as_series=False) == features
    assert (examples.groups["g"].to_list(), examples.y.to_list()) == (table["g"], table["y"])


@pytest.mark.skipif(sys.platform != "linux", reason="the caps use Linux's resource limits")
def test_fuzzed_files_end_in_a_result_or_a_clear_error(tmp_path):
    script = Path(__file__).with_name("fuzz.py")
    done = subprocess.run([sys.executable, script, tmp_path, "100"], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    results, refusals = map(int, done.stdout.split()[-2:])
    assert results > 10 and refusals > 20
