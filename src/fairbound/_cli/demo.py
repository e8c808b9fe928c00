"""``fairbound demo``."""

import shlex
from pathlib import Path

from fairbound._cli.terminal import note


def demo(*, out: Path = Path("fairbound-demo")) -> int:
    """Run fit and predict on the Adult census table, which comes with the package.

    Args:
        out: The folder for the table, the model, the report and the decisions.
    """
    from fairbound._cli import main
    from fairbound._files.output import write_table
    from fairbound.datasets._adult import CREDIT, read_adult

    if out.exists() and not out.is_dir():
        raise ValueError(f"--out {str(out)!r} is a file. Give a folder.")
    out.mkdir(parents=True, exist_ok=True)
    table, model, report, decisions = (
        f"{'./' * str(out).startswith('-')}{out / name}"
        for name in ("adult.csv", "adult.fairbound", "report.html", "decisions.csv")
    )
    note(CREDIT)
    adult = read_adult()
    if Path(table).exists() and Path(table).read_bytes() != adult.write_csv().encode():
        raise ValueError(f"{table!r} exists and is not the demo's table. Choose another folder with --out.")
    write_table([adult], table, note)
    job = "--target income --favorable >50K --sensitive sex --drop race --drop fnlwgt --max-gap 0.02"
    for command in (
        ["fit", table, *job.split(), "--out", model, "--report", report],
        ["predict", model, table, "--keep", "sex", "--keep", "income", "--reasons", "2", "--out", decisions],
    ):
        note(f"\n$ fairbound {shlex.join(command)}")
        if code := main(command):
            return code
    note(f"\nOpen {report!r} in a browser to read the report.")
    return 0
