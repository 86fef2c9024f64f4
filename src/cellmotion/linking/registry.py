"""The linkers and the scorers, by name."""

from cellmotion.core.registry import Registry
from cellmotion.linking.base import Linker
from cellmotion.linking.linkers.auto import Auto
from cellmotion.linking.linkers.crocker_grier import CrockerGrier
from cellmotion.linking.linkers.feature_weighted import FeatureWeighted
from cellmotion.linking.linkers.greedy import Greedy
from cellmotion.linking.linkers.hungarian import Hungarian
from cellmotion.linking.linkers.viterbi import Viterbi, ViterbiMLT, ViterbiSLT
from cellmotion.linking.scorers.base import Scorer
from cellmotion.linking.scorers.distance import Distance
from cellmotion.linking.scorers.kde import KDE
from cellmotion.linking.scorers.likeness import Likeness
from cellmotion.linking.scorers.matrices import Matrices
from cellmotion.linking.scorers.overlap import Overlap
from cellmotion.linking.scorers.unet import UNetScorer

DEFAULT_LINKER = "auto"
LINKERS: Registry[Linker] = Registry(
    "linker",
    Linker,
    "cellmotion.linkers",
    Auto,
    CrockerGrier,
    Hungarian,
    Greedy,
    Viterbi,
    ViterbiMLT,
    ViterbiSLT,
    FeatureWeighted,
)
SCORERS: Registry[Scorer] = Registry(
    "scorer", Scorer, "cellmotion.scorers", Distance, Likeness, Overlap, KDE, UNetScorer, Matrices
)
