"""Yiu's series: their points, masks and truth, and the yardstick's scores on them."""

import tempfile
import zipfile
from pathlib import Path

import pandas as pd
from harness import data, yardstick

import cellmotion as cm


def truth():
    return pd.read_csv(data() / "neutrophils" / "truth.csv")


def names():
    return list(truth().series.unique())


def points(name):
    return pd.read_csv(data() / "neutrophils" / f"{name}.detections.csv")


def annotated(name):
    """The truth of one series, with positions."""
    return truth().query("series == @name").merge(points(name).rename(columns={"id": "detection"}))


def masks(name):
    folder = Path(tempfile.gettempdir()) / "cellmotion-neutrophils"
    if not (folder / name).exists():
        zipfile.ZipFile(data() / "neutrophils" / "masks.zip").extractall(folder)
    return cm.open_movie(folder / name)


def scores(tracks_by_name):
    tables = [tracks.to_dataframe().assign(series=name) for name, tracks in tracks_by_name.items()]
    return yardstick().neutrophils(pd.concat(tables), truth().loc[lambda t: t.series.isin(list(tracks_by_name))])
