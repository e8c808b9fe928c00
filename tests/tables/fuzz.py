"""Damage tables at random and read them, under caps on processor time and memory.

Usage: python tests/tables/fuzz.py SCRATCH_FOLDER CASES
"""

import random
import resource
import sys
import warnings
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from messy import FORMS, loans

from fairbound._files.loading.training import read_training
from fairbound._files.options import Options
from fairbound._files.roles.declaration import Roles

PIECES = [b'"', b",", b";", b"\t", b"\n", b"\r", b"\0", b"\x1f", b"\xff", b"%", b"1e999", b"sex", b" " * 99]


def damage(content, rng):
    content = bytearray(content)
    for _ in range(rng.randint(1, 4)):
        start = rng.randint(0, min(len(content), rng.choice([90, 10**6])))
        end = start + rng.choice([0, 0, 1, 1, 9, 200, 10**6])
        content[start:end] = rng.choice([b"", rng.choice(PIECES), rng.randbytes(1), content[start:end] * 2])
    return content


def main(folder, cases):
    resource.setrlimit(resource.RLIMIT_CPU, (60 + cases // 5,) * 2)
    resource.setrlimit(resource.RLIMIT_DATA, (4 << 30,) * 2)
    warnings.simplefilter("ignore", UserWarning)
    samples = [form(loans(30)) for form in FORMS.values()]
    samples = [sample if isinstance(sample, bytes) else sample.encode() for sample in samples]
    path, refusals = Path(folder) / "case", 0
    for seed in range(cases):
        rng = random.Random(seed)
        path.write_bytes(damage(rng.choice(samples), rng))
        try:
            read_training(path, Roles("approved", ["sex"], drop_missing=True), Options(), lambda note: None)
        except BaseException as error:
            # Ours are plain, and whole sentences.
            if type(error) is not ValueError or not str(error).endswith("."):
                error.add_note(f"seed {seed}")
                raise
            refusals += 1
    print(cases - refusals, refusals)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
