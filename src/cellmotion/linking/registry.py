"""The linkers and the scorers, by name."""

from cellmotion.core.settings import Registry
from cellmotion.linking.base import Linker, Scorer
from cellmotion.linking.linkers.crocker_grier import CrockerGrier
from cellmotion.linking.scorers.distance import Distance

DEFAULT_LINKER = "crocker-grier"
LINKERS: Registry[Linker] = Registry("linker", CrockerGrier)
SCORERS: Registry[Scorer] = Registry("scorer", Distance)
