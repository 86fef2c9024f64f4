"""The detectors, for `detector=`, and what it takes to write one."""

from cellmotion.detection.base import Detector, FrameDetections
from cellmotion.detection.blob import Blob
from cellmotion.detection.external import Cellpose, StarDist
from cellmotion.detection.masks import Masks
from cellmotion.detection.registry import DETECTORS
from cellmotion.detection.unet import UNetDetector

__all__ = ["Blob", "Cellpose", "Detector", "FrameDetections", "Masks", "StarDist", "UNetDetector", "register"]

register = DETECTORS.register
