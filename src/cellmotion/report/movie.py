"""The reports of `run` on one movie, and of `analyze`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from cellmotion.analyses.analysis import Analysis
from cellmotion.core.movie import Movie
from cellmotion.report.findings import plug_in_sections
from cellmotion.report.linking import lineage_sections, linking_sections
from cellmotion.report.motion import headline, motion_sections
from cellmotion.report.page import Page
from cellmotion.report.player import player_data
from cellmotion.report.shapes import shape_sections


def movie_page(movie: Movie, analysis: Analysis, learned: Mapping[str, Any], player: Mapping[str, Any]) -> Page:
    calibration = movie.calibration
    parts = [f"{len(movie)} frames of {' × '.join(map(str, movie.shape[::-1]))} pixels"]
    if calibration.pixel_size:
        parts.append(f"{calibration.pixel_size[-1]:g} {calibration.length_label} a pixel")
    if calibration.frame_interval:
        parts.append(f"a frame every {movie.intervals_text()}")
    sections = [
        *motion_sections(analysis),
        *shape_sections(analysis),
        *plug_in_sections(analysis),
        *linking_sections(analysis.tracks, learned),
    ]
    return Page(movie.name, " · ".join(parts), sections, headline(analysis), player)


def tracks_page(title: str, analysis: Analysis) -> Page:
    tracks = analysis.tracks
    sections = [
        *motion_sections(analysis),
        *shape_sections(analysis),
        *plug_in_sections(analysis),
        *lineage_sections(tracks),
    ]
    return Page(title, f"{tracks.ndim}D tracks", sections, headline(analysis), player_data(tracks, None))
