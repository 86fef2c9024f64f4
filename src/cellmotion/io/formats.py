"""Which reader or writer a file of points or tracks gets."""

from pathlib import Path

from cellmotion.core.detections import Detections
from cellmotion.core.files import PathLike
from cellmotion.core.tracks import Tracks
from cellmotion.io.clicks import read_cell_counter, read_imagej_rois, read_labelme
from cellmotion.io.spots import Spots
from cellmotion.io.tables.delimited import read_delimited
from cellmotion.io.tables.dialects import recognise
from cellmotion.io.tables.interpret import interpret
from cellmotion.io.tables.options import TableOptions
from cellmotion.io.tables.writing import write_csv


def read_spots(path: Path, options: TableOptions) -> Spots:
    if path.suffix.lower() in (".roi", ".zip"):
        return read_imagej_rois(path, options)
    if path.suffix.lower() in (".json", ".xml"):
        return (read_labelme if path.suffix.lower() == ".json" else read_cell_counter)(path, options)
    table = read_delimited(path, lambda cells: recognise(cells, options.columns or {}) is not None, ["movie"])
    return interpret(table, options)


def write_rows(rows: Tracks | Detections, path: PathLike) -> None:
    write_csv(rows.to_dataframe(), path)
