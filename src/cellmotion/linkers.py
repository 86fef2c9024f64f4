"""The linkers, for `linker=`, and what it takes to write one."""

from cellmotion.core.lineage import tracks_from_links
from cellmotion.linking.base import Linker
from cellmotion.linking.linkers.auto import Auto
from cellmotion.linking.linkers.crocker_grier import CrockerGrier
from cellmotion.linking.linkers.feature_weighted import FeatureWeighted
from cellmotion.linking.linkers.greedy import Greedy
from cellmotion.linking.linkers.hungarian import Hungarian
from cellmotion.linking.linkers.viterbi import Viterbi, ViterbiMLT, ViterbiSLT
from cellmotion.linking.registry import LINKERS

__all__ = [
    "Auto",
    "CrockerGrier",
    "FeatureWeighted",
    "Greedy",
    "Hungarian",
    "Linker",
    "Viterbi",
    "ViterbiMLT",
    "ViterbiSLT",
    "register",
    "tracks_from_links",
]

register = LINKERS.register
