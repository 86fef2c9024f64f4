"""The settings of `fit` and `rank_models`."""

from typing import Any

from cellmotion.core.settings import group, setting
from cellmotion.inference.fitting import Fitter
from cellmotion.io.tables.options import TableSettings
from cellmotion.models.registry import MODELS
from cellmotion.pipeline.options import CommandSettings
from cellmotion.pipeline.simulate import Seed


class FitSettings(CommandSettings):
    """Those of `fit` and `rank_models`."""

    command = "fit"

    model: Any = setting(
        "dorsogna", f"One of {', '.join(one.name for one in MODELS.built_in)}; or several, with commas, to rank them."
    )
    reference: str | None = setting(
        None, "For a design: the condition to compare with. Default: the control, or the first."
    )
    fitter: Fitter = group(Fitter)
    seed: Seed = group(Seed)
    reading: TableSettings = group(TableSettings)
