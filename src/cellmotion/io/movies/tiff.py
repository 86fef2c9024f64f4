"""TIFF stacks, ImageJ hyperstacks, OME-TIFF and Micro-Manager files."""

import glob
import logging
import struct
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from cellmotion.core.errors import InputError, some
from cellmotion.core.notices import notify
from cellmotion.io.movies import imagej, micromanager, ome
from cellmotion.io.movies.stack import COLOUR, UNKNOWN, SharedFile, Stack, known_axes, position_name
from cellmotion.io.text import read_text


def companion_stacks(path: Path) -> list[Stack]:
    """An OME companion file, which describes a set of TIFF files."""
    xml = read_text(path)
    if not (present := [path.parent / name for name in ome.other_files(xml) if (path.parent / name).is_file()]):
        raise InputError(f"None of the TIFF files that {path} lists lies beside it. Keep them in one folder.")
    return tiff_stacks(present[0], xml)


def tiff_stacks(path: Path, xml: str | None = None) -> list[Stack]:
    """`xml` describes the set that the file belongs to."""
    import tifffile

    with _without_library_log():
        tiff = tifffile.TiffFile(path, omexml=xml)
        shared = SharedFile(tiff)
        tiff.filehandle.set_lock(True)
        _check_whole(tiff, path)
        if xml is None and (xml := tiff.ome_metadata) and (name := ome.companion_name(xml)):
            if (path.parent / name).is_file() and name != path.name:
                return tiff_stacks(path, _xml_in(path.parent / name))
            notify(f"{path.name} is described by {name}, which is not beside it. Its axes and scale are unknown.")
        series = tiff.series
    sources = _files_of_the_set(path, xml, series[0].kind)
    if series[0].kind == "ome":
        labels = ome.image_names(xml or "") + ("",) * len(series)
        names = [position_name(path.name, k, labels[k]) if len(series) > 1 else path.name for k in range(len(series))]
        stacks = [_stack(shared, one, names[k], sources, xml, k) for k, one in enumerate(series)]
        are_unnamed = all(name.endswith(str(k)) for k, name in enumerate(names))
        if (
            len(series) > 1
            and are_unnamed
            and len({one.shape for one in series}) == 1
            and set(series[0].axes) <= set("YXS")
        ):
            notify(f"{path.name} holds {len(series)} single images without names, which are read as time.")
            return [replace(_appended(stacks), name=path.name)]
        return stacks
    stacks = [_stack(shared, one, path.name, sources, xml) for one in series if not one.keyframe.is_reduced]
    largest = max(stacks or [_stack(shared, series[0], path.name, sources, xml)], key=lambda s: np.prod(s.shape))
    alike = [stack for stack in stacks if _frame_shape(stack) == _frame_shape(largest)]
    if others := [stack.shape for stack in stacks if _frame_shape(stack) != _frame_shape(largest)]:
        notify(f"Left out further images in {path.name}, whose shapes differ from the movie's: {some(others)}.")
    return [_appended(alike) if len(alike) > 1 else largest]


def _xml_in(path: Path) -> str:
    import tifffile

    if path.suffix.lower() not in (".tif", ".tiff", ".btf"):
        return read_text(path)
    return str(tifffile.tiffcomment(path))


def _files_of_the_set(path: Path, xml: str | None, kind: str) -> tuple[Path, ...]:
    others = [path.parent / name for name in ome.other_files(xml)] if xml and kind == "ome" else []
    if kind == "mmstack" and "_MMStack" in path.name:
        others = sorted(path.parent.glob(glob.escape(path.name.partition("_MMStack")[0]) + "_MMStack*.tif"))
    return tuple(dict.fromkeys([path, *(other for other in others if other.is_file())]))


def _stack(
    shared: SharedFile, series: Any, name: str, sources: tuple[Path, ...], xml: str | None, image: int = 0
) -> Stack:
    axes = known_axes(series.axes, position="R")
    if series.kind == "shaped" and COLOUR in axes[:-1]:
        axes = axes.replace(COLOUR, UNKNOWN)  # a plain array with 3 or 4 planes gets saved as colour
    outer = len(series.shape) - len([n for n in series.keyframe.shape if n > 1 or series.keyframe.ndim == 2])
    facts = ome.described(xml, image) if xml else imagej.described(shared.file)

    def number(index: tuple[int, ...]) -> int:
        return _flat(index, series.shape[:outer])

    def times(position: int) -> dict[int, float]:
        seconds = {}
        for point in range(series.shape[axes.index("T")]) if series.kind == "mmstack" and "T" in axes else ():
            index = tuple({"T": point, "P": position}.get(axis, 0) for axis in axes[:outer])
            if micromanager.ELAPSED in (record := _micromanager_record(shared, series, number(index))):
                seconds[point] = float(record[micromanager.ELAPSED]) / 1e3
        return seconds or (ome.recorded_times(xml, image + position) if xml else imagej.recorded_times(shared.file))

    if series.kind == "mmstack":
        summary = shared.file.micromanager_metadata.get("Summary", {})
        own = micromanager.described(summary, _micromanager_record(shared, series, 0))
        facts |= {key: value for key, value in own.items() if value} | {"steps": own["steps"] | facts.get("steps", {})}
        if len(facts.get("positions", ())) != dict(zip(axes, series.shape, strict=True)).get("P"):
            facts["positions"] = ()
    return Stack(
        axes=axes,
        shape=series.shape,
        outer=outer,
        block=lambda index: _page(shared, series, number(index)),
        name=name,
        sources=sources,
        times=times,
        **facts,
    )


def _micromanager_record(shared: SharedFile, series: Any, number: int) -> dict[str, Any]:
    with shared.lock:
        if (page := series[number]) is None:
            return {}
        with _open(page.parent.filehandle):
            record = page.aspage().tags.valueof("MicroManagerMetadata")
    return record if isinstance(record, dict) else {}


@contextmanager
def _open(handle: Any) -> Iterator[None]:
    """Of several files that make up a series, only the first stays open."""
    was_closed = handle.closed
    handle.open()
    try:
        yield
    finally:
        if was_closed:
            handle.close()


def _page(shared: SharedFile, series: Any, number: int) -> np.ndarray:
    first = series.keyframe
    with shared.lock:
        if series.dataoffset is not None:  # ImageJ lists only the first page of a file over 4 GB
            dtype, offset = shared.file.byteorder + first.dtype.char, series.dataoffset + number * first.nbytes
            return np.asarray(shared.file.filehandle.read_array(dtype, first.size, offset))
        if (page := series[number]) is None:
            raise ValueError("the file lacks it, as when an acquisition is stopped early")
        handle = page.parent.filehandle
        if max(map(sum, zip(page.dataoffsets, page.databytecounts, strict=True))) > handle.size:
            raise ValueError("the file is truncated")
        with _open(handle):
            return np.asarray(page.asarray(maxworkers=1))


def _flat(index: tuple[int, ...], shape: tuple[int, ...]) -> int:
    return int(np.ravel_multi_index(index, shape)) if index else 0


def _is_batch(stack: Stack) -> bool:
    return stack.axes[0] in "T" + UNKNOWN


def _frame_shape(stack: Stack) -> tuple[int, ...]:
    return stack.shape[_is_batch(stack) :]


def _appended(parts: list[Stack]) -> Stack:
    """A file that was written a frame or a batch of frames at a time, each as a series of its own."""
    first = parts[0]
    frames = [(part, k) for part in parts for k in (range(part.shape[0]) if _is_batch(part) else [None])]

    def pixels(part: Stack, k: int | None) -> np.ndarray:
        fixed = (k,) if k is not None and part.outer else ()
        blocks = np.array([part.block(fixed + index) for index in np.ndindex(part.shape[len(fixed) : part.outer])])
        return blocks if k is None or fixed else np.asarray(blocks.reshape(part.shape)[k])

    in_one_run = replace(
        first,
        axes="T" + first.axes[_is_batch(first) :],
        shape=(len(frames), *_frame_shape(first)),
        outer=1,
        block=lambda index: pixels(*frames[index[0]]),
    )
    if first.axes[0] != UNKNOWN or len({part.shape for part in parts}) > 1 or first.shape[0] == 1:
        return in_one_run
    # Batches of one size may be volumes.
    return replace(
        first,
        axes="T" + first.axes,
        shape=(len(parts), *first.shape),
        outer=2,
        block=lambda index: pixels(parts[index[0]], index[1]),
        in_one_run=in_one_run,
    )


@contextmanager
def _without_library_log() -> Iterator[None]:
    """tifffile logs damage and reads on. We look for the damage ourselves, and say it once."""
    thread = threading.get_ident()

    def from_elsewhere(record: logging.LogRecord) -> bool:
        return record.thread != thread

    logging.getLogger("tifffile").addFilter(from_elsewhere)
    try:
        yield
    finally:
        logging.getLogger("tifffile").removeFilter(from_elsewhere)


def _check_whole(tiff: Any, path: Path) -> None:
    """Refuse a file that was cut short, which would otherwise pass for a shorter movie."""
    pages, handle = len(tiff.pages), tiff.filehandle
    whole, cut = 0, pages == 0
    if pages:
        first, entries = tiff.pages.first, tiff.imagej_metadata or {}
        handle.seek(tiff.pages.next_page_offset)
        link = handle.read(tiff.tiff.offsetsize)
        cut = len(link) < tiff.tiff.offsetsize or struct.unpack(tiff.tiff.offsetformat, link)[0] != 0
        whole = pages
        if pages == 1 and first.is_final:  # the pixels of all pages may follow the first
            stored = (handle.size - first.dataoffsets[0]) // first.nbytes
            cut, whole = cut or stored < entries.get("images", 1), stored
            cut &= stored < entries.get("images", np.inf)
        whole //= entries.get("channels", 1) * (entries.get("slices", 1) if "frames" in entries else 1)
    if cut:
        raise InputError(f"{path} is truncated or damaged at frame {whole}. Copy or export it again.")
