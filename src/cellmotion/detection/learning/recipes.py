"""Ways to train the one U-Net."""

from dataclasses import dataclass
from typing import Literal

from cellmotion.network.architecture import Architecture
from cellmotion.network.maps import UNIT_DIAMETER
from cellmotion.network.model import ModelCard


@dataclass(frozen=True)
class Recipe:
    card: ModelCard
    tile: int
    batch: int
    rate: float
    """The learning rate from scratch."""
    variance: float | None = None
    """Of each target peak, in px²; None for a width that follows the diameter."""
    optimiser: Literal["muon", "sgd"] = "muon"
    loss: Literal["cross-entropy", "mse"] = "cross-entropy"
    photometric: bool = True
    """Vary gain, noise and overlap as well as geometry and blur."""
    in_integers: bool = True


RECIPES = {
    "default": Recipe(ModelCard(network_diameter=UNIT_DIAMETER), tile=96, batch=8, rate=2e-3),
    "jameson2021": Recipe(
        ModelCard(
            architecture=Architecture(outputs=1, widths=(32, 64, 128, 256, 512), stem=1, transposed=True),
            locate="crocker-grier",
            tile=128,
            overlap=0.2,
        ),
        tile=128,
        batch=4,
        rate=0.05,
        variance=2.0,
        optimiser="sgd",
        loss="mse",
        photometric=False,
        in_integers=False,
    ),
}
