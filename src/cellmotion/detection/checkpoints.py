"""Each frame's cells, kept on disk as they are found, so that a run that is killed need not find them again."""

import shutil
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from cellmotion.core.labels import PackedFrame

_MEASURE = "measure "


@dataclass(frozen=True)
class ScannedFrame:
    """What is kept of a frame. Positions are in pixels, and measures in the length unit."""

    position: np.ndarray
    measured: dict[str, np.ndarray]
    labels: PackedFrame | None
    probability: np.ndarray | None
    trust: float
    is_weak: np.ndarray


@dataclass(frozen=True)
class Checkpoints:
    """`key` stands for the movie and the detector. Frames of another key are of no use."""

    folder: Path
    key: str

    def _path(self, frame: int) -> Path:
        return self.folder / f"{self.key[:16]}-{frame}.npz"

    def has(self, frame: int) -> bool:
        """A file that the kill cut short lacks the directory at its end."""
        return zipfile.is_zipfile(self._path(frame))

    def save(self, frame: int, found: ScannedFrame) -> None:
        if any(values.dtype == object for values in found.measured.values()):  # those would have to be pickled
            return
        arrays: dict[str, Any] = {"position": found.position, "trust": found.trust, "is_weak": found.is_weak}
        arrays |= {_MEASURE + name: values for name, values in found.measured.items()}
        if (labels := found.labels) is not None:
            arrays |= {
                "labels": np.frombuffer(labels.content, np.uint8),
                "shape": labels.shape,
                "type": labels.dtype.str,
            }
        self.folder.mkdir(exist_ok=True)
        np.savez(self._path(frame), **arrays)

    def load(self, frame: int) -> ScannedFrame:
        with np.load(self._path(frame), allow_pickle=False) as saved:
            measured = {name.removeprefix(_MEASURE): saved[name] for name in saved if name.startswith(_MEASURE)}
            labels = None
            if "labels" in saved:
                labels = PackedFrame(
                    saved["labels"].tobytes(), tuple(saved["shape"].tolist()), np.dtype(str(saved["type"]))
                )
            return ScannedFrame(saved["position"], measured, labels, None, float(saved["trust"]), saved["is_weak"])

    def discard(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
