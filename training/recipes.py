"""What differs between the two bundled networks."""

from dataclasses import dataclass

from cell_scenes import CellScenes
from nuclei_scenes import NucleiScenes

from cellmotion.network.architecture import Architecture
from cellmotion.network.maps import FLOW, KIND


@dataclass(frozen=True)
class Recipe:
    scenes: type
    architecture: Architecture
    tile: int
    batch: int
    trained_on: str
    validated_on: tuple[str, ...]


RECIPES = {
    "nuclei": Recipe(
        NucleiScenes,
        Architecture(outputs=FLOW.stop),
        96,
        12,
        "BBBC039, BBBC038, BitDepth_NucSeg and synthetic nuclei",
        ("nuclei/u2os", "nuclei/mixed", "cells/tissue_nuclei"),
    ),
    "cells": Recipe(
        CellScenes,
        Architecture(outputs=KIND.stop, widths=(24, 40, 72, 128)),
        112,
        8,
        "Usiigaci's fibroblasts, model-labelled movies from eDetect and BaSiCPy, those nuclei, and synthetic cells",
        ("cells/fibroblasts",),
    ),
}
