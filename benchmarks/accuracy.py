"""The untimed studies: accuracy over many splits, and how often certificates are wrong."""

import numpy as np
from joblib import Parallel, delayed
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.tree import DecisionTreeClassifier

from benchmarks import peers, tables
from benchmarks.measure import gap, quality
from fairbound import FairClassifier, FairnessError, datasets
from fairbound.datasets._sources import data_folder

TABLES = ("adult", "celeba", "dutch", "compas", "communities", "german")
SAMPLES = 200
CERTIFICATES = {
    # learner, rows, constraint, max_gap, confidence
    "linear": (None, 15_000, "demographic_parity", 0.08, 0.9),
    "unpruned tree": (DecisionTreeClassifier(), 50_000, "equal_opportunity", 0.05, 0.95),
}


def _mean(work, method, records):
    return {
        "work": work,
        "method": method,
        **{key: float(np.mean([each[key] for each in records])) for key in records[0]},
    }


def six_tables():
    """Ten splits at the paper's training sizes. FAIRBOUND_DATA names the folder that holds the tables."""
    folder = data_folder()
    for name in TABLES if folder else TABLES[:1]:
        data = getattr(datasets, f"load_{name}")(folder)
        for constraint in ("demographic_parity", "equal_opportunity"):
            records = []
            for seed in range(10):
                order = np.random.default_rng(seed).permutation(len(data.y))
                parts = [
                    (data.X[rows], data.y[rows], data.sensitive_features[rows])
                    for rows in np.split(order, [data.train_size])
                ]
                records.append(
                    quality(peers.fairbound(*parts[0], constraint=constraint, max_gap=0.01), *parts, constraint)
                )
            yield _mean(data.name, constraint.replace("_", " "), records)


def boosting_seeds():
    data, settings = tables.adult_60_40(), {"learner": HistGradientBoostingClassifier(), "max_gap": 0.01}
    records = [quality(peers.fairbound(*data[0], **settings, random_state=seed), *data) for seed in range(5)]
    yield _mean("Histogram boosting, five seeds", "adjust", records)
    ratio = tables.adult_uci("race")
    yield _mean("race, ratio 0.8", "fairbound", [quality(peers.fairbound(*ratio[0], min_ratio=0.8), *ratio)])


def _fresh_gap(name, seed, **settings):
    """One model's gap on 200,000 fresh rows; None if no certificate was issued."""
    learner, n, constraint, bound, _ = CERTIFICATES[name]
    (X, y, group), fresh = tables.base(n, seed), tables.base(200_000, SAMPLES + seed)
    model = FairClassifier(learner, constraint=constraint, max_gap=bound, **settings)
    try:
        model.fit(X, y, sensitive_features=group)
    except FairnessError:
        return None
    return round(gap(model.predict(fresh[0]), *fresh[1:], constraint), 4)


def certificates():
    """Each model's gap on fresh rows, with a certificate, and with neither a certificate nor a margin."""
    for name, (_, n, constraint, bound, confidence) in CERTIFICATES.items():
        gaps = {
            level: Parallel(n_jobs=-1)(
                delayed(_fresh_gap)(name, seed, confidence=level, margin=level is not None) for seed in range(SAMPLES)
            )
            for level in (None, confidence)
        }
        settings = {"rows": n, "constraint": constraint, "max_gap": bound}
        for level, found in gaps.items():
            yield {
                "work": name,
                "method": "certified" if level else "no margin",
                "confidence": level,
                **settings,
                "gaps": found,
            }


STUDIES = {study.__name__: study for study in (six_tables, boosting_seeds, certificates)}
