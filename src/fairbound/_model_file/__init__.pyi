from .loading import load as load, load_to_decide as load_to_decide
from .saving import Model as Model, save as save
