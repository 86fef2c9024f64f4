"""The settings of `run` and of the four commands that are its steps. One settings file serves them all."""

from typing import Literal

from cellmotion.analyses.analysis import AnalysisStep
from cellmotion.core.paths import OutputPath
from cellmotion.core.settings import Settings, group, setting
from cellmotion.io.movies.options import MovieSettings
from cellmotion.io.tables.options import OutlinedTableSettings, TableSettings
from cellmotion.pipeline.detection_step import DetectionStep
from cellmotion.pipeline.evidence import EvidenceSettings
from cellmotion.pipeline.linking_step import LinkingStep
from cellmotion.pipeline.options import CommandSettings
from cellmotion.study.comparison import Comparer


class _StepSettings(CommandSettings):
    @classmethod
    def ignored_in_files(cls) -> set[str]:
        return RunSettings.keyword_names() | LinkSettings.keyword_names()


class DetectSettings(_StepSettings):
    """Those of `detect`."""

    command = "detect"

    detection: DetectionStep = group(DetectionStep)
    labels: OutputPath | None = setting(
        None, "Save the outlines as this TIFF stack, whose values are the label column."
    )
    reading: MovieSettings = group(MovieSettings)


class LinkSettings(_StepSettings):
    """Those of `link`."""

    command = "link"

    linking: LinkingStep = group(LinkingStep)
    evidence: EvidenceSettings = group(EvidenceSettings)
    save_link_model: OutputPath | None = setting(None, "Save what auto learned as this JSON file, for `link_model`.")
    reading: OutlinedTableSettings = group(OutlinedTableSettings)


class AnalyzeSettings(_StepSettings):
    """Those of `analyze`."""

    command = "analyze"

    analysis: AnalysisStep = group(AnalysisStep)
    reading: OutlinedTableSettings = group(OutlinedTableSettings)


class CompareSettings(_StepSettings):
    """Those of `compare`."""

    command = "compare"

    comparer: Comparer = group(Comparer)
    analysis: AnalysisStep = group(AnalysisStep)
    reading: TableSettings = group(TableSettings)


class PerMovieSettings(Settings):
    """All that the results of one movie depend on."""

    detection: DetectionStep = group(DetectionStep)
    reading: MovieSettings = group(MovieSettings)
    linking: LinkingStep = group(LinkingStep)
    analysis: AnalysisStep = group(AnalysisStep)
    video: Literal["gif", "webp", "mp4"] | None = setting(None, "Also save the overlay as a gif, webp or mp4 video.")


class RunSettings(CommandSettings):
    """Those of `run`."""

    command = "run"
    includes = ("detect", "link", "analyze", "compare")

    movie: PerMovieSettings = group(PerMovieSettings)
    comparer: Comparer = group(Comparer)
    preset: Literal["jameson2021"] | None = setting(None, "jameson2021: that thesis's chain, drift removal included.")
    fresh: bool = setting(False, "Do everything again, even what the folder already holds.")

    @classmethod
    def ignored_in_files(cls) -> set[str]:
        return {"labels"}  # a run writes its own
