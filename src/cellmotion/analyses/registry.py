"""The analyses, by name, in the order in which they are reported."""

from cellmotion.analyses.base import AnalysisUnit
from cellmotion.analyses.collective import CollectiveMotion
from cellmotion.analyses.displacement import Displacement
from cellmotion.analyses.kinematics import Kinematics
from cellmotion.analyses.shapes import Shapes
from cellmotion.analyses.spreading import Sigma
from cellmotion.analyses.wound import WoundClosure
from cellmotion.core.registry import Registry

ANALYSES: Registry[AnalysisUnit] = Registry(
    "analysis",
    AnalysisUnit,
    "cellmotion.analyses",
    Kinematics,
    Displacement,
    Sigma,
    CollectiveMotion,
    WoundClosure,
    Shapes,
)
register = ANALYSES.register
