"""The models, by name."""

from typing import Any

from cellmotion.core.registry import Registry
from cellmotion.models.base import Dynamics
from cellmotion.models.cells import CrawlingCells
from cellmotion.models.custom import from_function
from cellmotion.models.dorsogna import DimensionalDOrsogna, DOrsogna
from cellmotion.models.vicsek import Vicsek
from cellmotion.models.walks import Brownian, ConfinedWalk, PersistentWalk, RunAndTumble

MODELS: Registry[Dynamics] = Registry(
    "model",
    Dynamics,
    "cellmotion.models",
    DOrsogna,
    DimensionalDOrsogna,
    Vicsek,
    Brownian,
    PersistentWalk,
    RunAndTumble,
    ConfinedWalk,
    CrawlingCells,
)


def model_class(model: Any) -> type[Dynamics]:
    """From a name, the user's own function, or a fit's `.model`."""
    if isinstance(model, Dynamics):
        return type(model)
    if isinstance(model, type) and issubclass(model, Dynamics):
        return model
    return from_function(model) if callable(model) else MODELS[model]


register = MODELS.register
