"""Run the benchmarks, each in a process of its own, and rewrite the tables and plots of the manual."""

import argparse
import json
import os
import subprocess
import sys
import warnings
from pathlib import Path

from benchmarks.accuracy import STUDIES
from benchmarks.cases import CASES
from benchmarks.growth import GROWTH_STUDIES
from benchmarks.lending import LENDING_CASES, LENDING_STUDIES
from benchmarks.monitoring import MONITOR_CASES, MONITOR_STUDIES
from benchmarks.new_data import NEW_DATA_STUDIES
from benchmarks.outputs import OUTPUT_STUDIES
from benchmarks.page import machine, write_page
from benchmarks.papers import PAPER_STUDIES
from benchmarks.scores import SCORE_STUDIES
from benchmarks.shipping import SHIPPING_STUDIES
from benchmarks.trees import TREE_CASES, TREE_STUDIES

RESULTS = Path(__file__).with_name("results.json")
WITH_POSTGRES = Path(__file__).parents[1] / ".ci" / "with-postgres"
TIMED = CASES | TREE_CASES | MONITOR_CASES | LENDING_CASES
STUDIED = STUDIES | TREE_STUDIES | MONITOR_STUDIES | SHIPPING_STUDIES | LENDING_STUDIES | GROWTH_STUDIES
STUDIED |= NEW_DATA_STUDIES | PAPER_STUDIES | SCORE_STUDIES | OUTPUT_STUDIES
ONE_THREAD = ("auditing", *STUDIED)  # MetricFrame takes minutes, and uses one anyway
THREAD_SETTINGS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "POLARS_MAX_THREADS")


def run(name, threads):
    environment = os.environ | dict.fromkeys(THREAD_SETTINGS, str(threads))
    command = [*[WITH_POSTGRES] * (name == "exports"), sys.executable, "-m", "benchmarks", "--child", name]
    output = subprocess.run(command, env=environment, check=True, stdout=subprocess.PIPE, text=True).stdout
    return [record | {"threads": threads} for record in json.loads(output.splitlines()[-1])]


def main():
    everything = TIMED | STUDIED
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", help=f"what to run, by default all of: {', '.join(everything)}")
    parser.add_argument("--child", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.child:
        warnings.simplefilter("ignore")
        print(json.dumps(list(everything[arguments.child]())))
        return
    if unknown := set(arguments.names) - set(everything):
        parser.error(f"unknown benchmark: {', '.join(sorted(unknown))}")
    for name in arguments.names or everything:
        print(f"Running {name}...", file=sys.stderr)
        records = [record for threads in ((1,) if name in ONE_THREAD else (1, 2)) for record in run(name, threads)]
        results = (json.loads(RESULTS.read_text()) if RESULTS.exists() else {}) | {"machine": machine(), name: records}
        RESULTS.write_text(
            "{\n" + ",\n".join(f"{json.dumps(key)}: {json.dumps(results[key])}" for key in results) + "\n}\n"
        )
    write_page(results)


main()
