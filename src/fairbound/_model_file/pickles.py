"""Opening pickle and joblib files, including those of releases 1.0 and 1.1.

Those releases pickled their private classes, whose names and fields were also the records and keys of their model
files. So each such object is read as a plain record, without importing the module that it names, and each estimator's
attributes become a tree in the format version of its release. The names here describe those releases, and never change.
"""

import bz2
import gzip
import io
import lzma
import os
import pickle
import struct
import zlib
from pathlib import Path
from typing import Any

from joblib.numpy_pickle import NumpyUnpickler

from fairbound._estimators import BinaryClassifier
from fairbound._learners import Learner
from fairbound._serialization import (
    ESTIMATORS,
    RECORDS,
    PickleEncoder,
    Stored,
    build,
    decode,
    default_settings,
    is_versioned,
    stored_name,
)

_RECORDS = (
    "Aim Bound CellChances Certificate Confidence Counted Encoder Fitted Forest Groups Guarantee JointTrees Layout "
    "Moments OneVersusRest Population Predictor PreferenceGuarantee Profile Provenance Risk Rule Schema Similarities "
    "Similarity Strata Tally Trees XGBTrees"
)
_CACHED = "origin _numeric booster _booster model unmixing _inverse"  # values that an object had cached, not fields
_FITTED = (
    "_schema _population _rule _unconstrained _baseline _source guarantee_ "
    "fitted_ classes_ _similarity coef_ n_features_in_ feature_names_in_ lambda_ trace_"
)
_RENAMED = {"_learners.boosting.Boosted": "SteeredTrees", "_learners.trees.EncodedTrees": "Boosted"}
_DECOMPRESS: dict[bytes, Any] = {
    b"x": zlib.decompress,
    b"\x1f": gzip.decompress,
    b"B": bz2.decompress,
    b"\xfd": lzma.decompress,
    b"\x5d": lzma.decompress,
}
"""By a file's first byte, what undoes joblib's compression."""

_DAMAGE = (pickle.UnpicklingError, EOFError, LookupError, AttributeError, TypeError, ValueError, struct.error)


def load_pickle(path: str | os.PathLike[str]) -> Any:
    """The object in a pickle or joblib file. A model may be anywhere inside it, such as in a Pipeline."""
    content = Path(path).read_bytes()
    try:
        stream = io.BytesIO(_DECOMPRESS.get(content[:1], bytes)(content))
        unpickler = _Unpickler(os.fspath(path), stream, ensure_native_byte_order=True)
        loaded = unpickler.load()
        if not unpickler.has_records:
            return loaded
        encoder = PickleEncoder()  # records may also lie outside any estimator, as a guarantee in a dict does
        return build(decode(encoder.tree(loaded), {}, encoder.objects))
    except (*_DAMAGE, OSError, zlib.error, lzma.LZMAError) as error:
        raise ValueError(f"Cannot load {os.fspath(path)!r} as a pickle: {error!s:.300}") from error


class _PickledRecord(Stored):
    """Stands in for a private class. There is a subclass for each, with its name."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        fields = {key: value for key, value in state.items() if key not in _CACHED.split()}
        Stored.__init__(self, type(self).__name__, **fields)


class _Unpickler(NumpyUnpickler):
    has_records = False

    def find_class(self, module: str, name: str) -> Any:
        if not module.startswith(("fairbound._", "fairbound.baselines._")):
            return super().find_class(module, name)
        if name in _RECORDS.split():
            self.has_records = True
            return type(name, (_PickledRecord,), {})
        if name == "Trial":  # a named tuple, which is pickled as its values in order
            return RECORDS[name].cls
        if (stored := _RENAMED.get(f"{module.removeprefix('fairbound.')}.{name}", name)) in ESTIMATORS:
            return ESTIMATORS[stored].cls
        raise ValueError(
            f"it holds fairbound's {name}, which is no part of a model. Open it with joblib.load, under the release "
            "that wrote it."
        )

    def load_build(self) -> None:
        """Pickle's step that gives an object its state. Both are on top of the stack."""
        instance, state = self.stack[-2:]
        if isinstance(instance, BinaryClassifier) and not is_versioned(state):
            self.stack[-1] = _versioned(stored_name(type(instance)), state)
        elif isinstance(instance, Learner):
            self.stack[-1] = default_settings(type(instance)) | state
        super().load_build()

    dispatch = NumpyUnpickler.dispatch | {pickle.BUILD[0]: load_build}


def _versioned(name: str, attributes: dict[str, Any]) -> dict[str, Any]:
    """The attributes of an estimator of release 1.0 or 1.1, as the state that a pickle holds today."""
    fitted = {key.strip("_"): value for key, value in attributes.items() if key in _FITTED.split()}
    others = {key: value for key, value in attributes.items() if key not in _FITTED.split()}
    return PickleEncoder().state(name, others, fitted, version=1 if "rule" in fitted else 2)
