"""The stored form of a model, which model files and pickles share: a versioned tree of named records.

`schema` lists the records. `encoding` and `decoding` turn objects into trees and back, `versions` upgrades the trees of
earlier format versions, and `pickling` gives an estimator's state to pickle.
"""

from fairbound._serialization.decoding import build, build_model, decode, decode_model
from fairbound._serialization.encoding import TreeEncoder
from fairbound._serialization.pickling import (
    PickleEncoder,
    attributes_from,
    default_settings,
    is_versioned,
    public_module,
    state_of,
    stored_name,
)
from fairbound._serialization.schema import ESTIMATORS, PLAIN, RECORDS, TEXTS, Stored
from fairbound._serialization.versions import VERSION, upgraded
