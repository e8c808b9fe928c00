"""The benchmark data sets of the papers that fairbound builds on, encoded and ready for training.

The Adult data set comes with the package. The other loaders read their files from ``folder`` if you give one, and
otherwise from the folder that ``$FAIRBOUND_DATA`` names. If neither is set, they download the publisher's file once,
verify its checksum, and keep it in your cache folder (or in ``$FAIRBOUND_CACHE``). CelebA and the stop-and-frisk data
set are never downloaded.
"""

from fairbound.datasets._dataset import Dataset
from fairbound.datasets._preference import load_preference, make_preference
from fairbound.datasets._too_relaxed import (
    load_adult,
    load_celeba,
    load_communities,
    load_compas,
    load_dutch,
    load_german,
)
from fairbound.datasets._toy import make_toy

__all__ = [
    "Dataset",
    "load_adult",
    "load_celeba",
    "load_communities",
    "load_compas",
    "load_dutch",
    "load_german",
    "load_preference",
    "make_preference",
    "make_toy",
]
