"""TIFF stacks, ImageJ hyperstacks, OME-TIFF and Micro-Manager files."""

from __future__ import annotations

import functools
import logging
import struct
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from cellmotion.core import units
from cellmotion.core.clock import Clock
from cellmotion.core.errors import InputError
from cellmotion.io.movies.stack import COLOUR, UNKNOWN, SharedFile, Stack, known_axes, valid_steps

FRAME_SECONDS = "frame_seconds"
"""ImageJ knows only one interval. Under this key, the files that we write list the time of each frame."""
_METRES_PER_UNIT = {2: 0.0254, 3: 0.01, 4: 1e-3, 5: 1e-6}
_FINEST_PRINTER_DPI = 1200  # screens, printers and scanners write a resolution too; it is no calibration


def tiff_stacks(path: Path) -> list[Stack]:
    import tifffile

    with _without_library_log():
        tiff = tifffile.TiffFile(path)
        shared = SharedFile(tiff)
        tiff.filehandle.set_lock(True)
        _check_whole(tiff, path)
        series = tiff.series
    if series[0].kind == "shaped" and len(series) > 1 and len({s.shape for s in series}) == 1:
        return [_appended(shared, path)]
    if series[0].kind != "ome":  # further series are thumbnails and labels
        series = [max(series, key=lambda s: s.size)]
    stacks = []
    for k, one in enumerate(series):
        steps, channels = _metadata(tiff, k)
        axes = known_axes(one.axes, position="R")
        if one.kind == "shaped" and COLOUR in axes[:-1]:
            axes = axes.replace(COLOUR, UNKNOWN)  # a plain array with 3 or 4 planes gets saved as colour
        outer = len(one.shape) - len([n for n in one.keyframe.shape if n > 1 or one.keyframe.ndim == 2])
        stacks.append(
            Stack(
                axes=axes,
                shape=one.shape,
                outer=outer,
                block=lambda index, s=one, n=outer: _page(shared, s, _flat(index, s.shape[:n])),  # type: ignore[misc]
                name=path.name if len(series) == 1 else f"{path.name} position {k}",
                sources=(path,),
                steps=steps,
                channels=channels,
                times=lambda _, image=k: _recorded_times(tiff, image),  # type: ignore[misc]
            )
        )
    return stacks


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
        if handle.closed:  # one of several files that make up the series
            handle.open()
            try:
                return np.asarray(page.asarray(maxworkers=1))
            finally:
                handle.close()
        return np.asarray(page.asarray(maxworkers=1))


def _flat(index: tuple[int, ...], shape: tuple[int, ...]) -> int:
    return int(np.ravel_multi_index(index, shape)) if index else 0


def _appended(shared: SharedFile, path: Path) -> Stack:
    """A file that was written a frame at a time, each as a series of its own."""
    series = shared.file.series

    def block(index: tuple[int, ...]) -> np.ndarray:
        with shared.lock:
            return np.asarray(series[index[0]].asarray())

    axes, shape = "T" + known_axes(series[0].axes), (len(series), *series[0].shape)
    steps = _metadata(shared.file, 0)[0]
    return Stack(axes=axes, shape=shape, outer=1, block=block, name=path.name, sources=(path,), steps=steps)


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
        first, imagej = tiff.pages.first, tiff.imagej_metadata or {}
        handle.seek(tiff.pages.next_page_offset)
        link = handle.read(tiff.tiff.offsetsize)
        cut = len(link) < tiff.tiff.offsetsize or struct.unpack(tiff.tiff.offsetformat, link)[0] != 0
        whole = pages
        if pages == 1 and first.is_final:  # the pixels of all pages may follow the first
            stored = (handle.size - first.dataoffsets[0]) // first.nbytes
            cut, whole = cut or stored < imagej.get("images", 1), stored
            cut &= stored < imagej.get("images", np.inf)
        whole //= imagej.get("channels", 1) * (imagej.get("slices", 1) if "frames" in imagej else 1)
    if cut:
        raise InputError(f"{path} is truncated or damaged at frame {whole}. Copy or export it again.")


def _description(tiff: Any) -> dict[str, Any]:
    """ImageJ's entries. A file whose pixels ImageJ cannot hold has the same ones as JSON."""
    return dict(tiff.imagej_metadata or (tiff.shaped_metadata or [{}])[0])


def _metadata(tiff: Any, image: int) -> tuple[dict[str, tuple[float, str]], tuple[str, ...]]:
    """Steps and channel names, from the richest description that the file has."""
    if tiff.is_ome and tiff.ome_metadata:
        return _ome_metadata(tiff.ome_metadata, image)
    page, imagej = tiff.pages.first, _description(tiff)
    per_x, per_y = (value or np.nan for value in page.resolution)
    unit = imagej.get("unit", "m")
    metres = 1.0 if "unit" in imagej else _METRES_PER_UNIT.get(page.resolutionunit, np.nan)
    steps = valid_steps(
        X=(metres / per_x, unit),
        Y=(metres / per_y, imagej.get("yunit", unit)),
        Z=(imagej.get("spacing"), imagej.get("zunit", imagej.get("unit"))),
        T=(imagej.get("finterval"), imagej.get("tunit", "s")),
    )
    if "X" in steps and steps["X"][1] in ("m", "cm", "inch"):
        dpi = 0.0254 / (steps["X"][0] * {"m": 1, "cm": 0.01, "inch": 0.0254}[steps["X"][1]])
        if dpi < _FINEST_PRINTER_DPI + 1:
            steps = {axis: step for axis, step in steps.items() if axis == "T"}
    return steps, ()


def _ome_pixels(xml: str, image: int) -> Any:
    images = _ome_images(xml)
    return images[min(image, len(images) - 1)] if images else None


@functools.lru_cache(maxsize=1)  # one description serves all the images of a plate
def _ome_images(xml: str) -> list[Any]:
    from defusedxml.ElementTree import fromstring

    return list(fromstring(xml).findall("{*}Image/{*}Pixels"))


def _ome_metadata(xml: str, image: int) -> tuple[dict[str, tuple[float, str]], tuple[str, ...]]:
    if (pixels := _ome_pixels(xml, image)) is None:
        return {}, ()
    sizes = {a: (pixels.get(f"PhysicalSize{a}"), pixels.get(f"PhysicalSize{a}Unit", "um")) for a in "ZYX"}
    steps = valid_steps(T=(pixels.get("TimeIncrement"), pixels.get("TimeIncrementUnit", "s")), **sizes)
    if "T" not in steps and (plane := pixels.find("{*}Plane[@DeltaT]")) is not None:
        times = _ome_times(pixels)
        unit = units.canonical(plane.get("DeltaTUnit", "s"))
        usual = Clock(np.array(list(times)), np.array(list(times.values())), nominal=0).interval
        steps |= valid_steps(T=(usual and usual * units.factor("s", unit), unit))
    return steps, tuple(c.get("Name", "") for c in pixels.findall("{*}Channel"))


def _ome_times(pixels: Any) -> dict[int, float]:
    """A time point's is that of its first plane."""
    times: dict[int, float] = {}
    for plane in pixels.findall("{*}Plane[@DeltaT]"):
        if units.is_time(unit := plane.get("DeltaTUnit", "s")):
            times.setdefault(int(plane.get("TheT")), float(plane.get("DeltaT")) * units.factor(unit, "s"))
    return dict(sorted(times.items()))


def _recorded_times(tiff: Any, image: int) -> dict[int, float]:
    if tiff.is_ome and tiff.ome_metadata:
        pixels = _ome_pixels(tiff.ome_metadata, image)
        return {} if pixels is None else _ome_times(pixels)
    return dict(enumerate(map(float, str(_description(tiff).get(FRAME_SECONDS, "")).split())))
