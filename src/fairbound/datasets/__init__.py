"""The benchmark tables of the papers that fairbound builds on, encoded and ready to fit.

Adult comes with the package. The other loaders read ``folder`` if given one, or else the folder that
``$FAIRBOUND_DATA`` names. With neither, they download the publisher's file once, check its checksum and keep it
in the user's cache (or in ``$FAIRBOUND_CACHE``). CelebA and the stop-and-frisk table are never downloaded.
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
