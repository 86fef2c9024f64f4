"""Which reader a file of points or tracks gets, going by its content."""

import zipfile
from pathlib import Path

from cellmotion.core.errors import InputError, reading
from cellmotion.io.challenge import read_challenge
from cellmotion.io.clicks import read_cell_counter, read_imagej_rois, read_labelme
from cellmotion.io.geff import read_geff
from cellmotion.io.movies.formats import is_image
from cellmotion.io.movies.omezarr import is_zarr
from cellmotion.io.mtrackj import read_mdf
from cellmotion.io.particles import read_particles
from cellmotion.io.tables.delimited import read_delimited
from cellmotion.io.tables.dialects import recognise
from cellmotion.io.tables.interpret import interpret
from cellmotion.io.tables.options import TableSettings
from cellmotion.io.tables.spots import Spots
from cellmotion.io.tables.workbook import read_workbook
from cellmotion.io.text import opened
from cellmotion.io.trackmate.reading import read_trackmate
from cellmotion.io.xml import root_tag

_BY_XML_ROOT = {
    "TrackMate": read_trackmate,
    "Tracks": read_particles,
    "root": read_particles,
    "CellCounter_Marker_File": read_cell_counter,
}


def read_spots(path: Path, options: TableSettings) -> Spots:
    if path.is_dir():
        return read_geff(path, options) if is_zarr(path) else read_challenge(path)
    with reading(path), opened(path) as file:
        head = file.read(256)
    start = head.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")
    if head.startswith(b"PAR1"):
        import pandas as pd

        with reading(path):
            table = pd.read_parquet(path)
        return interpret(table, options)
    if head.startswith(b"Iout") or (head.startswith(b"PK\3\4") and _holds_rois(path)):
        return read_imagej_rois(path, options)
    if head.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0")):
        return read_workbook(path, options)
    if start.startswith(b"MTrackJ") and b"Data File" in start:
        return read_mdf(path, options)
    if start.startswith(b"{"):
        return read_labelme(path, options)
    if start.startswith(b"<"):
        if (reader := _BY_XML_ROOT.get(tag := root_tag(path))) is None:
            raise InputError(f"{path} is XML of an unknown kind, <{tag}>. Give TrackMate, ISBI or Cell Counter XML.")
        return reader(path, options)
    if is_image(path):
        raise InputError(f"{path} is an image. To go from a movie to tracks, use `cm.run`.")
    table = read_delimited(path, lambda cells: recognise(cells, options.columns or {}) is not None, ["movie"])
    return interpret(table, options)


def _holds_rois(path: Path) -> bool:
    with reading(path), zipfile.ZipFile(path) as archive:
        return any(name.endswith(".roi") for name in archive.namelist())
