"""The outlines of a movie's cells, as label images that are read one frame at a time."""

import operator
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from cellmotion.core.display import Displayed
from cellmotion.core.errors import InputError
from cellmotion.core.runs import Runs


def label_dtype(largest: float) -> np.dtype:
    """The narrowest of 16, 32 and 64 bits that holds the value, so that labels never wrap around."""
    return np.promote_types(np.uint16, np.min_scalar_type(int(largest)))


@dataclass(frozen=True, eq=False, repr=False)
class Labels(Displayed):
    """Label images of shape (frame, (z,) y, x): 0 outside the cells, and inside each the value of its `label`.

    `labels[frame]` is an array. They lie on the grid of the whole movie: `frame` is the number in the tables, and
    a position over the pixel size is an index, also after `frames` or `roi` chose a part. Frames are kept compressed
    in a scratch file, or are read from their own file when asked for.

    Examples
    --------
    >>> labels = Labels.from_frames([[[0, 7], [0, 7]], [[7, 0], [7, 0]]])
    >>> labels
    <Labels: 2 frames of 2 x 2>
    >>> labels[1].tolist()
    [[7, 0], [7, 0]]
    """

    read: Callable[[int], np.ndarray]
    shape: tuple[int, ...]
    dtype: np.dtype
    _shown: tuple[np.ndarray, np.ndarray] | None = field(default=None, kw_only=True)
    """The frame and value of each cell to show; None for all."""

    @classmethod
    def from_frames(cls, frames: Iterable[Any]) -> Labels:
        """From a label image for each frame, which may be made one at a time."""
        store = None
        for number, image in enumerate(map(np.asarray, frames)):
            store = store or LabelStore(image.shape)
            store.add(number, packed(image))
        if store is None:
            raise InputError("There are no label images. Give one for each frame.")
        return store.labels()

    def __len__(self) -> int:
        return self.shape[0]

    @property
    def ndim(self) -> int:
        """As of an array, so the frames count too."""
        return len(self.shape)

    def __getitem__(self, index: Any) -> np.ndarray:
        frame, *rest = index if isinstance(index, tuple) else [index]
        if isinstance(frame, slice):
            parts = [self[number, *rest] for number in range(len(self))[frame]]
            return np.array(parts, self.dtype) if parts else np.zeros((0, *self[0, *rest].shape), self.dtype)
        if not -len(self) <= operator.index(frame) < len(self):
            raise IndexError(f"There is no frame {frame}: the labels have frames 0 to {len(self) - 1}.")
        frame = operator.index(frame) % len(self)
        image = self.read(frame)
        if self._shown is not None:
            kept = self._is_shown(runs := Runs.of(image), frame)
            image = image if kept.all() else runs.painted(runs.values * kept)
        return image.astype(self.dtype, copy=False)[*rest]

    def runs(self, frame: int, region: tuple[slice, ...] = ()) -> Runs:
        """The outlines in a part of a frame, as runs of pixels. A frame after the last has none."""
        image = self.read(frame) if frame < len(self) else np.zeros(self.shape[1:], self.dtype)
        runs = Runs.of(image[region])
        return runs if self._shown is None or (kept := self._is_shown(runs, frame)).all() else runs.only(kept)

    def _is_shown(self, runs: Runs, frame: int) -> np.ndarray:
        frames, values = self._shown_in_order
        return np.isin(runs.values, values[slice(*np.searchsorted(frames, [frame, frame + 1]))])

    def __iter__(self) -> Iterator[np.ndarray]:
        return (self[frame] for frame in range(len(self)))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        """All frames in memory, for a library that asks for them."""
        return np.asarray(self[:], dtype)

    def only(self, frames: np.ndarray, values: np.ndarray) -> Labels:
        """With just the cells that have these values in these frames."""
        return replace(self, _shown=(frames, values))

    @cached_property
    def _shown_in_order(self) -> tuple[np.ndarray, np.ndarray]:
        assert self._shown is not None
        order = np.argsort(self._shown[0], kind="stable")
        return self._shown[0][order], self._shown[1][order]

    def __reduce__(self) -> tuple[Any, ...]:
        """Sent to another process, the frames travel compressed."""
        return _unpickled, (self.shape[1:], [packed(image) for image in self])

    def _headline(self) -> str:
        return f"{len(self)} frames of {' x '.join(map(str, self.shape[1:]))}"


@dataclass(frozen=True)
class PackedFrame:
    content: bytes
    shape: tuple[int, ...]
    dtype: np.dtype


def packed(image: np.ndarray) -> PackedFrame:
    from imagecodecs import zstd_encode

    if image.dtype.kind not in "biu" or image.min(initial=0) < 0:
        raise InputError(f"Labels are whole numbers from 0 up, and these are {image.dtype}. Convert them.")
    narrow = np.ascontiguousarray(image, label_dtype(image.max(initial=0)))
    return PackedFrame(bytes(zstd_encode(narrow.tobytes(), level=1)), narrow.shape, narrow.dtype)


def _unpickled(shape: tuple[int, ...], frames: list[PackedFrame]) -> Labels:
    store = LabelStore(shape)
    for number, frame in enumerate(frames):
        store.add(number, frame)
    return store.labels()


class LabelStore:
    """Compressed frames in a nameless scratch file, which goes when nothing refers to it any more."""

    def __init__(self, shape: tuple[int, ...], region: tuple[slice, ...] = ()) -> None:
        """The frames that are added cover `region` of an image of `shape`."""
        self._shape, self._region = shape, region
        self._places: dict[int, tuple[int, int, np.dtype]] = {}
        self._covered = np.broadcast_to(0, shape)[region].shape
        self._file, self._lock = tempfile.TemporaryFile(buffering=0), threading.Lock()  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def add(self, number: int, frame: PackedFrame) -> None:
        if frame.shape != self._covered:
            raise InputError(f"The labels of frame {number} have shape {frame.shape}. Make them all {self._covered}.")
        with self._lock:
            self._places[number] = self._file.seek(0, 2), len(frame.content), frame.dtype
            try:
                unwritten = memoryview(frame.content)
                while unwritten:
                    unwritten = unwritten[self._file.write(unwritten) :]
            except OSError as error:
                raise InputError(
                    f"Cannot keep the outlines in {tempfile.gettempdir()}: {error.strerror}. Make room there, "
                    "or name another folder in the environment variable TMPDIR."
                ) from error

    def read(self, number: int) -> np.ndarray:
        from imagecodecs import zstd_decode

        if number not in self._places:
            return np.zeros(self._shape, np.uint16)
        offset, size, dtype = self._places[number]
        with self._lock:
            self._file.seek(offset)
            content = self._file.read(size)
        image = np.zeros(self._shape, dtype)
        image[self._region] = np.frombuffer(zstd_decode(content), dtype).reshape(self._covered)
        return image

    def labels(self) -> Labels:
        widest = max((dtype for _, _, dtype in self._places.values()), key=lambda dtype: dtype.itemsize)
        return Labels(self.read, (max(self._places) + 1, *self._shape), widest)
