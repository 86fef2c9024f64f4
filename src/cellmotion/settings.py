"""The settings of each function, and the groups that they are made of. Any of them can be given as `settings=`."""

from cellmotion.analyses.analysis import AnalysisStep
from cellmotion.core.calibration import CalibrationSettings
from cellmotion.core.keywords import keyword_names
from cellmotion.detection.learning.training import Training
from cellmotion.evaluation.scoring import Scoring
from cellmotion.inference.fitting import Fitter
from cellmotion.inference.interactions.result import InteractionFinder
from cellmotion.inference.states.result import StateFinder
from cellmotion.io.movies.options import MovieSettings
from cellmotion.io.tables.options import OutlinedTableSettings, TableSettings, TruthSettings
from cellmotion.linking.cleanup import Cleanup
from cellmotion.models.options import SimulationSettings
from cellmotion.pipeline.classify import ClassifySettings
from cellmotion.pipeline.convert import ConvertSettings
from cellmotion.pipeline.crocker import CrockerSettings
from cellmotion.pipeline.detection_step import DetectionStep
from cellmotion.pipeline.evaluate import EvaluateSettings
from cellmotion.pipeline.evidence import EvidenceSettings
from cellmotion.pipeline.fit_settings import FitSettings
from cellmotion.pipeline.interactions import InteractionsSettings
from cellmotion.pipeline.linking_step import LinkingStep
from cellmotion.pipeline.run_settings import (
    AnalyzeSettings,
    CompareSettings,
    DetectSettings,
    LinkSettings,
    PerMovieSettings,
    RunSettings,
)
from cellmotion.pipeline.simulate import Seed, SimulateSettings
from cellmotion.pipeline.states import StatesSettings
from cellmotion.pipeline.synth import SynthSettings
from cellmotion.pipeline.train import TrainSettings
from cellmotion.pipeline.tune import TuneSettings
from cellmotion.study.classification import Classifier
from cellmotion.study.comparison import Comparer
from cellmotion.study.tuning import Search
from cellmotion.synthesis.microscope import Microscope
from cellmotion.synthesis.population import Population
from cellmotion.topology.clouds import CloudSettings

__all__ = [
    "AnalysisStep",
    "AnalyzeSettings",
    "CalibrationSettings",
    "Classifier",
    "ClassifySettings",
    "Cleanup",
    "CloudSettings",
    "CompareSettings",
    "Comparer",
    "ConvertSettings",
    "CrockerSettings",
    "DetectSettings",
    "DetectionStep",
    "EvaluateSettings",
    "EvidenceSettings",
    "FitSettings",
    "Fitter",
    "InteractionFinder",
    "InteractionsSettings",
    "LinkSettings",
    "LinkingStep",
    "Microscope",
    "MovieSettings",
    "OutlinedTableSettings",
    "PerMovieSettings",
    "Population",
    "RunSettings",
    "Scoring",
    "Search",
    "Seed",
    "SimulateSettings",
    "SimulationSettings",
    "StateFinder",
    "StatesSettings",
    "SynthSettings",
    "TableSettings",
    "TrainSettings",
    "Training",
    "TruthSettings",
    "TuneSettings",
    "keyword_names",
]
