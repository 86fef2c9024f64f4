"""The detectors, by name."""

from cellmotion.core.settings import Registry
from cellmotion.detection.base import Detector
from cellmotion.detection.blob import Blob
from cellmotion.detection.masks import Masks
from cellmotion.detection.unet import UNetDetector

DETECTORS: Registry[Detector] = Registry("detector", UNetDetector, Blob, Masks)
