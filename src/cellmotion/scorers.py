"""The scorers, for `scorer=`, and what it takes to write one."""

from cellmotion.linking.evidence import Evidence
from cellmotion.linking.registry import SCORERS
from cellmotion.linking.scorers.base import Scorer
from cellmotion.linking.scorers.distance import Distance
from cellmotion.linking.scorers.kde import KDE
from cellmotion.linking.scorers.likeness import Likeness
from cellmotion.linking.scorers.matrices import Matrices
from cellmotion.linking.scorers.overlap import Overlap
from cellmotion.linking.scorers.unet import UNetScorer

__all__ = ["KDE", "Distance", "Evidence", "Likeness", "Matrices", "Overlap", "Scorer", "UNetScorer", "register"]

register = SCORERS.register
