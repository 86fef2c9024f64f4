"""The detectors, for `detector=`, and what it takes to write one."""

from cellmotion.detection.base import Detector, FrameDetections
from cellmotion.detection.blob import Blob
from cellmotion.detection.masks import Masks
from cellmotion.detection.registry import DETECTORS
from cellmotion.detection.unet import UNetDetector

__all__ = ["Blob", "Detector", "FrameDetections", "Masks", "UNetDetector", "register"]

register = DETECTORS.register
