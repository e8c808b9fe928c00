"""The whole ``fairbound audit`` command on a large table, beside the engine's own GROUP BY.

Run it with ``python -m benchmarks.engines``, on Linux. Every figure is for a process of its own, on one thread.
Start-up is the same command on a table of 1,000 rows.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS"), "1")
CONNECT = "import duckdb, sys, time; db = duckdb.connect('loans.duckdb', config={'threads': 1}); "
CREATE = """db.sql(f'''CREATE TABLE loans AS SELECT
    ['White', 'Black', 'Asian', 'Other'][1 + (hash(i) % 4)::INT] AS race,
    ['North', 'South', 'East', 'West'][1 + (hash(i, 1) % 4)::INT] AS region,
    (hash(i, 2) % 10 < 6)::INT AS approved,
    (hash(i, 3) % 10 < 8)::INT AS repaid,
    (hash(i, 4) % 100000)::INT AS amount
    FROM range({sys.argv[1]}) AS numbers(i)''')
db.sql("COPY loans TO 'loans.parquet'")"""
GROUP_BY = """start = time.process_time()
db.sql(f'SELECT race, approved, repaid, count(*) FROM {sys.argv[1]} WHERE {sys.argv[2]} GROUP BY ALL').fetchall()
print(time.process_time() - start)"""
SOURCES = {"DuckDB": ("loans.duckdb", "loans"), "Parquet": ("loans.parquet", "'loans.parquet'")}
FILTER = "amount < 8000"


def run(folder, *arguments):
    """What Python prints, its processor seconds and its peak megabytes."""
    command = [sys.executable, *arguments]
    process = subprocess.Popen(command, cwd=folder, env=os.environ | ONE_THREAD, stdout=subprocess.PIPE, text=True)
    output = process.stdout.read()
    _, status, used = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{command} failed.")
    return output, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024


def audited(folder, file, where, repeats):
    flags = ["--prediction", "approved", "--target", "repaid", "--sensitive", "race"]
    flags += ["--where", where] if where else []
    return np.median([run(folder, "-m", "fairbound", "audit", file, *flags)[1:] for _ in range(repeats)], axis=0)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.engines", description=__doc__)
    parser.add_argument("--rows", type=int, default=20_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as large:
        (small := Path(large, "small")).mkdir()
        for folder, n_rows in ((small, 1000), (large, arguments.rows)):
            run(folder, "-c", CONNECT + CREATE, str(n_rows))
        print("| Source | Filter | GROUP BY | Start-up | The command | Peak MB |\n|---|---|---|---|---|---|")
        for name, (file, table) in SOURCES.items():
            for where in (None, FILTER):
                counting = (
                    run(large, "-c", CONNECT + GROUP_BY, table, where or "true") for _ in range(arguments.repeats)
                )
                own = np.median([float(output.split()[-1]) for output, _, _ in counting])
                start_up = audited(small, file, where, arguments.repeats)[0]
                seconds, megabytes = audited(large, file, where, arguments.repeats)
                kept = "Keeps 8%" if where else "None"
                print(f"| {name} | {kept} | {own:.2f} | {start_up:.2f} | {seconds:.2f} | {megabytes:.0f} |", flush=True)


if __name__ == "__main__":
    main()
