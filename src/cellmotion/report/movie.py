"""The reports of `run` on one movie, and of `analyze`."""

from collections.abc import Mapping
from typing import Any

from cellmotion.analyses.analysis import Analysis
from cellmotion.core.movie import Movie
from cellmotion.report.assays import chemotaxis_sections, proliferation_sections, reporter_sections, selection_sections
from cellmotion.report.findings import plug_in_sections
from cellmotion.report.linking import lineage_sections, linking_sections
from cellmotion.report.methods import analysis_methods, methods_section
from cellmotion.report.motion import headline, motion_sections
from cellmotion.report.page import Page, Section
from cellmotion.report.player import player_data
from cellmotion.report.shapes import shape_sections
from cellmotion.report.wound import wound_facts, wound_section


def movie_page(
    movie: Movie, analysis: Analysis, learned: Mapping[str, Any], player: Mapping[str, Any], how_tracked: list[str]
) -> Page:
    calibration = movie.calibration
    parts = [f"{len(movie)} frames of {' × '.join(map(str, movie.shape[::-1]))} pixels"]
    if calibration.pixel_size:
        parts.append(f"{calibration.pixel_size[-1]:g} {calibration.length_label} a pixel")
    if calibration.frame_interval:
        parts.append(f"a frame every {movie.intervals_text()}")
    return _page(
        movie.name,
        " · ".join(parts),
        analysis,
        [*linking_sections(analysis.tracks, learned), methods_section(how_tracked + analysis_methods(analysis))],
        player,
    )


def tracks_page(title: str, analysis: Analysis) -> Page:
    tracks = analysis.tracks
    player = player_data(tracks, None, analysis=analysis)
    return _page(
        title,
        f"{tracks.ndim}D tracks",
        analysis,
        [*lineage_sections(tracks), methods_section(analysis_methods(analysis))],
        player,
    )


def _page(title: str, subtitle: str, analysis: Analysis, last: list[Section], player: Mapping[str, Any]) -> Page:
    others = [*shape_sections(analysis), *plug_in_sections(analysis), *last]
    if analysis.is_of_a_wound_alone:
        return Page(title, subtitle, [wound_section(analysis, False), *others], wound_facts(analysis), player)
    assays = [
        *chemotaxis_sections(analysis),
        wound_section(analysis),
        *proliferation_sections(analysis),
        *reporter_sections(analysis),
    ]
    tracks, *motion = motion_sections(analysis)
    return Page(
        title, subtitle, [*selection_sections(analysis), tracks, *assays, *motion, *others], headline(analysis), player
    )
