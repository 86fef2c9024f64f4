"""The detectors, by name."""

from cellmotion.core.registry import Registry
from cellmotion.detection.base import Detector
from cellmotion.detection.blob import Blob
from cellmotion.detection.external import Cellpose, StarDist
from cellmotion.detection.masks import Masks
from cellmotion.detection.unet import UNetDetector

DETECTORS: Registry[Detector] = Registry(
    "detector", Detector, "cellmotion.detectors", UNetDetector, Blob, Masks, Cellpose, StarDist
)
