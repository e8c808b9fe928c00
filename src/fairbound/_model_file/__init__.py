"""The model file: versioned, and holding data but no code."""

from fairbound._model_file.records import Model
from fairbound._model_file.storing import load, save
