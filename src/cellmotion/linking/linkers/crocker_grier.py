"""Crocker and Grier's (1996) linker, as trackpy has it."""

from cellmotion.linking.linkers.hungarian import Hungarian
from cellmotion.linking.scorers.base import Scorer
from cellmotion.linking.scorers.distance import Distance


class CrockerGrier(Hungarian):
    """For each frame, the exact minimum of sum(step²) + max_distance² × (cells left unlinked).

    That is the assignment with the greatest sum of 1 - (step / max_distance)².
    """

    name = "crocker-grier"

    def default_scorer(self) -> Scorer:
        return Distance(power=2)
