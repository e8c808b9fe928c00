"""Compare `Boosted` on two Dask workers with the fit in memory, on the census income data.

    python -m benchmarks.boosted_cluster [--seeds N] [--groups sex|race] [--max-gap 0.02] [--no-margin]

It starts its own workers on loopback, and needs FAIRBOUND_DATA. A fifth of the rows is the test set.
"""

import argparse
import time

import dask.dataframe as dd
import numpy as np
import polars as pl

from benchmarks.cluster import CountingClient, local_cluster
from benchmarks.tables import shuffled
from fairbound import Boosted, FairClassifier

PARTITIONS = 8
CODED = ["COW", "MAR", "OCCP", "POBP", "RELP"]


def census(groups):
    """The features, with the codes as categories; the label; and the sex, or one of four races."""
    table = shuffled("acs_income.csv.gz")
    race = pl.when(pl.col("RAC1P").is_in([1, 2, 6])).then("RAC1P").otherwise(0)
    table = table.with_columns(pl.col(CODED).cast(pl.String), group=race if groups == "race" else pl.col("SEX"))
    return table.drop("RAC1P", "SEX").to_pandas()


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--groups", choices=["sex", "race"], default="sex")
    parser.add_argument("--max-gap", type=float, default=0.02)
    parser.add_argument("--no-margin", action="store_true")
    settings = parser.parse_args()

    table = census(settings.groups)
    with local_cluster("2GB") as cluster, CountingClient(cluster) as client:
        for seed in range(settings.seeds):
            is_test = np.random.default_rng(seed).random(len(table)) < 0.2
            train, test = table[~is_test], table[is_test]
            for name, rows in (("in memory", train), ("on Dask", dd.from_pandas(train, npartitions=PARTITIONS))):
                model = FairClassifier(
                    Boosted(),
                    max_gap=settings.max_gap,
                    margin=not settings.no_margin,
                    sensitive_columns="group",
                    random_state=seed,
                )
                start, client.rounds = time.perf_counter(), []
                model.fit(rows.drop(columns="PINCP"), rows["PINCP"])
                seconds, decisions = time.perf_counter() - start, model.predict(test)
                error, gap = (
                    np.mean(decisions != test["PINCP"]),
                    np.ptp(test.assign(d=decisions).groupby("group").d.mean()),
                )
                print(
                    f"Seed {seed}, {name}: test error {error:.4f}, test gap {gap:.4f}, "
                    f"{'cross-fitted' if model.guarantee_.cross_fitted else 'held out'}, {seconds:.0f} s, "
                    f"{len(client.rounds)} passes"
                )


if __name__ == "__main__":
    main()
