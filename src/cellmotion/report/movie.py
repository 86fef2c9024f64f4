"""The reports of `run` on one movie, and of `analyze`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from cellmotion.core.movie import Movie
from cellmotion.motion.analysis import Analysis
from cellmotion.report.linking import lineage_sections, linking_sections
from cellmotion.report.motion import headline, motion_sections
from cellmotion.report.page import Page
from cellmotion.report.player import player_data


def movie_page(movie: Movie, analysis: Analysis, learned: Mapping[str, Any], player: Mapping[str, Any]) -> Page:
    view = movie.calibration
    parts = [f"{len(movie)} frames of {' × '.join(map(str, movie.shape[::-1]))} pixels"]
    if view.pixel_size:
        parts.append(f"{view.pixel_size[-1]:g} {view.length_label} a pixel")
    if view.frame_interval:
        parts.append(f"a frame every {view.frame_interval:g} {view.time_label}")
    sections = [*motion_sections(analysis), *linking_sections(analysis.tracks, learned)]
    return Page(movie.name, " · ".join(parts), sections, headline(analysis), player)


def tracks_page(title: str, analysis: Analysis) -> Page:
    tracks = analysis.tracks
    sections = [*motion_sections(analysis), *lineage_sections(tracks)]
    return Page(title, f"{tracks.ndim}D tracks", sections, headline(analysis), player_data(tracks, None))
