"""From one program's file to another's."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Unpack

from cellmotion.core.detections import Detections
from cellmotion.core.executor import Workers
from cellmotion.core.files import PathLike, existing, is_path, protect_inputs
from cellmotion.core.keywords import input_files
from cellmotion.core.settings import Accepts, group, setting
from cellmotion.core.signatures import takes
from cellmotion.core.tracks import Tracks
from cellmotion.io.reading import as_rows
from cellmotion.io.tables.options import OutlinedTableSettings
from cellmotion.io.writing import FORMATS, labels_beside, write_rows
from cellmotion.pipeline.options import CommandSettings
from cellmotion.pipeline.record import earlier_record

if TYPE_CHECKING:
    from cellmotion.core.aliases import PointsLike, SettingsLike
    from cellmotion.pipeline.keywords import ConvertKeywords


class ConvertSettings(CommandSettings):
    """Those of `convert`."""

    command = "convert"

    to: str | None = setting(
        None, f"One of {', '.join(FORMATS)}. Default: by the ending of the name; ctc if it has none."
    )
    image: Annotated[Path, Accepts("PathLike")] | None = setting(
        None, "For TrackMate: the movie to show the tracks on. Default: that of their run."
    )
    reading: OutlinedTableSettings = group(OutlinedTableSettings)


@takes(ConvertSettings)
def convert(
    source: PointsLike,
    out: PathLike,
    *,
    settings: SettingsLike = None,
    workers: Workers = None,
    **options: Unpack[ConvertKeywords],
) -> Tracks | Detections:
    """Read tracks, or points, in any supported format and write them in another, with their outlines.

    Parameters
    ----------
    source : path, DataFrame, Tracks or Detections
    out : path
        In any format of `write_tracks`.

    Returns
    -------
    Tracks or Detections
        What was read.

    Examples
    --------
    >>> convert("results/tracks.csv", "RoiSet.zip")  # doctest: +SKIP
    """
    chosen = ConvertSettings.of(options, settings)
    protect_inputs([out, labels_beside(out)], [source, settings, *input_files(chosen)])
    rows = as_rows(source, chosen.reading)
    if image := (str(existing(chosen.image).resolve()) if chosen.image else _image_of_the_run(source)):
        rows = replace(rows, calibration=replace(rows.calibration, image=image))
    write_rows(rows, out, chosen.to, workers)
    return rows


def _image_of_the_run(table: object) -> str | None:
    if not is_path(table):
        return None
    record = earlier_record((path := existing(table)).parent)
    image: str | None = (record.get("calibration") or {}).get("image")
    return image if path.name in record.get("outputs", ()) else None
