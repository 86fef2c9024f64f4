"""The analyses, by name, in the order in which they are reported."""

from cellmotion.analyses.base import AnalysisUnit
from cellmotion.analyses.chemotaxis import Chemotaxis
from cellmotion.analyses.collective import CollectiveMotion
from cellmotion.analyses.displacement import Displacement
from cellmotion.analyses.kinematics import Kinematics
from cellmotion.analyses.motility import Motility
from cellmotion.analyses.proliferation import Proliferation
from cellmotion.analyses.reporters import Reporters
from cellmotion.analyses.shapes import Shapes
from cellmotion.analyses.spreading import Sigma
from cellmotion.analyses.wound import WoundClosure
from cellmotion.core.registry import Registry

ANALYSES: Registry[AnalysisUnit] = Registry(
    "analysis",
    AnalysisUnit,
    "cellmotion.analyses",
    Kinematics,
    Motility,
    Displacement,
    Sigma,
    CollectiveMotion,
    WoundClosure,
    Chemotaxis,
    Shapes,
    Proliferation,
    Reporters,
)
register = ANALYSES.register
