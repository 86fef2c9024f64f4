"""The keywords of the public functions, for mypy and editors. tools/write_keywords.py writes this file."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypedDict

import numpy as np

from cellmotion.core.aliases import MovieLike, NumbersLike, PointsLike, RangesLike, TableLike, TracksLike
from cellmotion.core.files import PathLike
from cellmotion.detection.base import Detector
from cellmotion.io.keywords import (
    OfCalibrationSettings,
    OfMovieSettings,
    OfOutlinedTableSettings,
    OfTableSettings,
)
from cellmotion.linking.auto.model import LinkModel
from cellmotion.linking.base import Linker
from cellmotion.linking.scorers.base import Scorer
from cellmotion.network.model import Model


class OfMotility(TypedDict, total=False):
    still_below: float | None
    """A cell is still under this net speed. Default: if it only jitters about one place."""


class OfDisplacement(TypedDict, total=False):
    max_lag: int | None
    """Longest lag of the MSD and its fits, in frames. Default: by track length."""
    fit_noise: bool | None
    """Allow for localisation noise and motion blur in the fits to the MSD. Default: True."""
    fit_weighted: bool | None
    """Weight those fits by precision, and for cells that leave the field. Default: True."""


class OfSigma(TypedDict, total=False):
    sigma_start: int | None
    """The frame from which sigma(t) is measured. Default: the first."""
    sigma_end: int | None
    """The frame at which `sigma_within` is tested. Default: the last."""
    sigma_within: float | None
    """For sigma(t), use only cells that end this near their start."""


class OfWoundClosure(TypedDict, total=False):
    wound: bool | None
    """Look for a scratch. Default: True."""
    assume_wound: bool | None
    """There is a scratch: take the emptiest band for it, however it looks."""


class OfChemotaxis(TypedDict, total=False):
    gradient: float | str | None
    """Where the attractant rises on the screen: right, up, left, down, or degrees (0 is right, 90 up)."""
    point_source: NumbersLike | None
    """Where it comes from, as Y,X in the tracks' unit."""


class OfReporters(TypedDict, total=False):
    reporter: str | Sequence[str] | None
    """Channels or columns to give traces of. Default: all, if there are several."""
    ratio: str | Sequence[str] | None
    """Two channels to divide, as TOP/BOTTOM."""
    states_from: str | Sequence[str] | None
    """One or two channels that are on or off."""
    fucci: str | Sequence[str] | None
    """Cell-cycle phases from FUCCI: the channel of G1, if any, then that of S/G2/M."""
    state_thresholds: NumbersLike | None
    """The signal above which each of those is on. Default: estimated."""
    keep_bleaching: bool | None
    """Leave in a steady fading of all cells, as when that is the response."""


class OfSelection(TypedDict, total=False):
    time_range: NumbersLike | None
    """Measure only between these times, as FROM:TO. Either may be left out."""
    region: TableLike | np.ndarray | None
    """Only tracks that lie mostly in these ImageJ ROIs, polygons or this mask."""
    skip_border: bool | None
    """Leave out tracks that touch the border of the field."""
    keep: str | None
    """Only tracks whose columns of per_track.csv meet this, as in "speed > 0.1 and duration >= 60"."""


class OfAnalysisStep(TypedDict, total=False):
    keep_stage_motion: bool | None
    """Count the stage's jumps and drift as motion of the cells."""


class AnalyzeKeywords(
    OfMotility,
    OfDisplacement,
    OfSigma,
    OfWoundClosure,
    OfChemotaxis,
    OfReporters,
    OfSelection,
    OfAnalysisStep,
    OfCalibrationSettings,
    OfTableSettings,
    OfOutlinedTableSettings,
):
    """Those of `analyze`."""


class OfClassifier(TypedDict, total=False):
    method: Literal["features", "cnn"] | None
    """features, or cnn (Yiu's; needs the train extra). Default: features."""
    split_path: Literal["median"] | float | None
    """Divide each condition into local and distant tracks at this path length, or at the median."""
    min_points: int | None
    """Leave out tracks with fewer points. Default: 4."""
    permutations: int | None
    """How often to shuffle the labels, for the baseline. Default: 40."""
    seed: int | None
    """Seed of the folds and shuffles. Default: 0."""


class OfClassifySettings(TypedDict, total=False):
    model: PathLike | dict[str, Any] | None
    """A classifier.json from an earlier run: label the given tracks with it."""


class ClassifyKeywords(OfClassifier, OfClassifySettings, OfCalibrationSettings, OfTableSettings):
    """Those of `classify`."""


class OfComparer(TypedDict, total=False):
    reference: str | None
    """The condition to compare with. Default: the control, or the first."""
    measures: str | Sequence[str] | None
    """Columns of per_track.csv or movies.csv. Default: motion, and those of each assay that applies."""
    factors: str | Sequence[str] | None
    """Two columns of the design, to test each and their interaction."""
    dose: str | None
    """The design's column of doses, for a curve with its EC50."""
    random_replicates: bool | None
    """Model shared replicates as a random effect, which uses incomplete ones too."""
    window: int | None
    """Steps over which net speed and straightness are taken. Default: up to 10."""
    min_points: int | None
    """Leave out tracks with fewer points. Default: 4."""
    topology: bool | None
    """Also test how the cells are arranged. Default: True."""
    subsample: bool | None
    """For that test, bring all movies down to the smallest number of cells. Default: True."""


class CompareKeywords(
    OfComparer,
    OfMotility,
    OfDisplacement,
    OfSigma,
    OfWoundClosure,
    OfChemotaxis,
    OfReporters,
    OfSelection,
    OfAnalysisStep,
    OfCalibrationSettings,
    OfTableSettings,
):
    """Those of `compare`."""


class OfConvertSettings(TypedDict, total=False):
    to: str | None
    """One of csv, parquet, excel, geff, trackmate, ctc, rois. Default: by the ending of the name; ctc if it has
    none."""
    image: PathLike | None
    """For TrackMate: the movie to show the tracks on. Default: that of their run."""


class ConvertKeywords(OfConvertSettings, OfCalibrationSettings, OfTableSettings, OfOutlinedTableSettings):
    """Those of `convert`."""


class OfCrockerSettings(TypedDict, total=False):
    dimension: int | None
    """The highest dimension: 1 for loops, 2 for voids (needs the voids extra). Default: 1."""
    other: PointsLike | Sequence[np.ndarray] | None
    """A second data set, to show beside the first at the same scales."""
    subsample: bool | None
    """Bring both data sets down to the smaller number of cells in each frame. Default: True."""
    seed: int | None
    """Seed of that subsampling. Default: 0."""


class OfCloudSettings(TypedDict, total=False):
    space: Literal["positions", "velocities", "both"] | None
    """positions, velocities or both. Default: positions."""
    weight: float | None
    """For both: the time by which velocity is multiplied. Default: that to cross a cell spacing."""
    box: NumbersLike | None
    """Leave out cells beyond this box: Y0,Y1,X0,X1 or Z0,Z1,Y0,Y1,X0,X1."""


class CrockerKeywords(OfCrockerSettings, OfCloudSettings, OfCalibrationSettings, OfTableSettings):
    """Those of `crocker`."""


class OfDetectionStep(TypedDict, total=False):
    detector: str | Detector | None
    """One of unet, blob, masks, cellpose, stardist, or a plug-in. Default: unet in 2D, and blob in 3D."""
    images: MovieLike | None
    """With masks: the movie in which to measure brightness."""
    ring_width: float | None
    """Width of the ring around an outline, in pixels. Default: a fifth of the cell's, from 2 to 8."""
    save_map: PathLike | None
    """Save the detector's probability maps as this 8-bit TIFF stack."""


class OfDetectors(TypedDict, total=False):
    model: PathLike | Model | None
    """(unet) A model from `cm.train`. Default: a bundled one."""
    look_for: Literal["nuclei", "cells"] | None
    """(unet) nuclei, or cells for whole cells in any contrast. Default: judged from the images."""
    diameter: float | None
    """(unet, blob, cellpose, stardist) Width of an object, in pixels. Default: estimated."""
    dark: bool | None
    """(unet, blob) Objects are darker than their background. Default: estimated."""
    channel_weights: NumbersLike | None
    """(unet) Look in the sum of the channels, weighted thus. Default: chosen, or equal with `channel`."""
    threshold: float | None
    """(unet) Least score of a cell. Default: the model's own."""
    weak_threshold: float | None
    """(unet) Least score of one that continues a cell of the frames around. Default: `threshold` if given, else
    lower."""
    locate: Literal["peaks", "crocker-grier"] | None
    """(unet) How points are read off the map: peaks or crocker-grier. Default: the model's own."""
    min_mass: float | None
    """(blob) Least summed brightness after the band-pass. Default: estimated."""
    separation: float | None
    """(blob) Least distance between objects, in pixels. Default: half the diameter."""
    smoothing: float | None
    """(blob) Sigma of the blur, in pixels. Default: diameter / 6 - 1, at least 1."""
    background: float | None
    """(masks) The value outside the cells. Default: found from the masks."""
    min_area: float | None
    """(masks) Objects of fewer pixels are left out. Default: 0."""
    patches: bool | None
    """(masks) Each connected patch is a cell, whatever its value. Default: in binary and class images."""
    pretrained: str | None
    """(cellpose, stardist) The name or path of one of the program's own models. Default: its usual one."""


class OfDetectSettings(TypedDict, total=False):
    labels: PathLike | None
    """Save the outlines as this TIFF stack, whose values are the label column."""


class DetectKeywords(OfDetectionStep, OfDetectors, OfDetectSettings, OfCalibrationSettings, OfMovieSettings):
    """Those of `detect`."""


class OfScoring(TypedDict, total=False):
    match: Literal["id", "distance"] | None
    """id or distance. Default: id, if both share their ids."""
    radius: float | None
    """Match within this distance. Default: half that between true cells."""
    partial: bool | None
    """The truth covers only some of the cells, so others are no errors."""


class EvaluateKeywords(OfScoring, OfCalibrationSettings, OfTableSettings):
    """Those of `evaluate`."""


class OfFitSettings(TypedDict, total=False):
    reference: str | None
    """For a design: the condition to compare with. Default: the control, or the first."""


class OfBoxSettings(TypedDict, total=False):
    box: NumbersLike | None
    """Its size as Y,X or Z,Y,X, or its ends as Y0,Y1,X0,X1. Default: the data's, or 100,100."""
    walls: str | Sequence[str] | None
    """reflect, open or periodic: one for all, for each axis, or for each of Y0,Y1,X0,X1. Default: reflect; in a fit, as
    the tracks show."""


class OfFitter(TypedDict, total=False):
    free: RangesLike | None
    """Parameters to fit, as alpha,C or alpha=0.01:0.9,C=1:5. Default: the model's usual ones."""
    fixed: str | Mapping[str, float] | None
    """Values of the others, as sigma=0.05."""
    method: Literal["likelihood", "prediction", "simulation", "nelder-mead", "mean-homology"] | None
    """likelihood, prediction, simulation, nelder-mead or mean-homology. Default: likelihood where the model has one,
    prediction where velocities were measured, else simulation."""
    summaries: str | Sequence[str] | None
    """Any of motion, msd, cells, pairs, neighbours, order, density, crocker, mean-crocker; for nelder-mead, one of
    crocker, density, mean-homology. Default: the model's."""
    view: Literal["window", "box", "followed"] | None
    """What the tracks cover: a window on a larger system, a box with all of it, or cells that were followed wherever
    they went. Default: a box if `walls` are given, else as the tracks show."""
    begin: Literal["random", "data"] | None
    """Start simulations at random, or from the data. Default: random if the cells are spread evenly."""
    noise: float | None
    """Localisation noise on each axis. Default: fitted along."""
    exposure: float | None
    """The exposure, as a share of the frame interval. Default: fitted along with the noise, else 0."""
    simulations: int | None
    """How many to make. Default: 1500, or 5000 with `bank`."""
    rounds: int | None
    """Rounds of simulations, each nearer the estimate. A `bank` has one. Default: 3."""
    bank: PathLike | None
    """A file in which the simulations are saved, and from which they are resumed and reused."""
    most_frames: int | None
    """Use only this many frames, from the first complete one. Default: 40; all for a likelihood."""
    replicates: int | None
    """For nelder-mead: how often to repeat the search. Default: 1."""
    starts: int | None
    """For nelder-mead: searches from the best places of a scan, besides the thesis's. Default: 4."""
    tolerance: float | None
    """For nelder-mead: stop when the simplex is this small. Default: 0.001."""
    iterations: int | None
    """For nelder-mead: the most iterations for each free parameter. Default: 100."""
    seconds: float | None
    """Stop simulating after this long. Default: 600."""
    check: bool | None
    """Compare the data with simulations from the fitted model. Default: True."""


class OfSeed(TypedDict, total=False):
    rng: int | np.random.Generator | None
    """The seed: the same one gives the same result. Default: 0."""


class FitKeywords(OfFitSettings, OfBoxSettings, OfFitter, OfSeed, OfCalibrationSettings, OfTableSettings):
    """Those of `fit`."""


class InspectKeywords(OfCalibrationSettings, OfMovieSettings):
    """Those of `inspect`."""


class OfInteractionFinder(TypedDict, total=False):
    reach: float | None
    """The longest distance. Default: 2 cell spacings."""
    distances: int | None
    """At how many distances, in equal ratios. Default: 16."""
    inertia: bool | None
    """Whether a force changes a cell's velocity, or sets it. Default: true if cells keep their heading."""


class InteractionsKeywords(OfInteractionFinder, OfSeed, OfCalibrationSettings, OfTableSettings):
    """Those of `interactions`."""


class OfLinkingStep(TypedDict, total=False):
    linker: str | Linker | None
    """One of auto, crocker-grier, hungarian, greedy, viterbi, viterbi-mlt, viterbi-slt, feature-weighted, or a plug-in.
    Default: auto."""
    scorer: str | Scorer | None
    """One of distance, likeness, overlap, kde, unet, matrices, or a plug-in. Default: the linker's own."""


class OfLinkers(TypedDict, total=False):
    max_distance: float | None
    """(auto) Longest link at the usual frame interval, in the points' length unit. Default: no limit. (the others)
    Longest link at the usual frame interval, in the points' length unit. Default: estimated."""
    memory: int | None
    """(auto) How many frames a cell may be missing. Default: learned, from 3 to 20. (the others) How many frames a cell
    may be missing. Default: 0."""
    step: float | None
    """(auto) Median step, in the points' length unit. Default: learned."""
    persistence: float | None
    """(auto) Share of its last steps that a cell repeats. Default: learned."""
    flow: float | None
    """(auto) Share of its neighbours' step that a cell takes. Default: learned."""
    entry_rate: float | None
    """(auto) Chance, per cell and frame, of entering. Default: learned."""
    exit_rate: float | None
    """(auto) Chance, per cell and frame, of leaving or dying. Default: learned."""
    division_rate: float | None
    """(auto) Chance, per cell and frame, of dividing; 0 forbids it. Default: learned."""
    miss_rate: float | None
    """(auto) Chance, per cell and frame, of being missed. Default: learned."""
    false_rate: float | None
    """(auto) Chance, per cell and frame, of a false detection. Default: learned."""
    overlap_rate: float | None
    """(auto) Chance, per cell and frame, of joining another in one detection; 0 forbids it. Default: learned."""
    changes: NumbersLike | None
    """(auto) Relative change in a frame of each of `features`. Default: learned."""
    features: str | Sequence[str] | None
    """(auto) Measured columns to compare, or none. Default: the pixels, or else size and intensity."""
    stage_jumps: bool | None
    """(auto) Look for sudden jumps of the stage. Default: True."""
    corrections: TableLike | None
    """(auto) A CSV of links that must or must never be made, as the report saves it."""
    link_model: PathLike | LinkModel | None
    """(auto) The link_model.json of an earlier run, to link by the same rules. Default: learned from each movie."""
    cut_threshold: float | None
    """(greedy) No link is made that scores lower. Default: 0.05. (viterbi, viterbi-mlt, viterbi-slt, feature-weighted)
    No link is made that scores lower. Default: to suit the scorer."""
    daughters: bool | None
    """(greedy) Let a cell take a second successor, as a division."""
    daughter_threshold: float | None
    """(greedy) Least score of the second daughter. Default: 0.5."""
    beam: int | None
    """(viterbi, viterbi-mlt, viterbi-slt) How many routes of a cell are kept in each frame. Default: 256."""
    merge_threshold: float | None
    """(viterbi-mlt, viterbi-slt) Above this a track keeps weaker ones off. Default: to suit the scorer."""
    start_discount: float | None
    """(viterbi-mlt, viterbi-slt) What each frame before a late track's start scores. Default: the merge threshold."""
    score_weight: float | None
    """(feature-weighted) Weight of the scorer's score. Default: 0.3."""
    direction_weight: float | None
    """(feature-weighted) Weight of keeping the direction. Default: 0.4."""
    distance_weight: float | None
    """(feature-weighted) Weight of a short step. Default: 0.2."""
    step_weight: float | None
    """(feature-weighted) Weight of a step of the cell's usual length. Default: 0.1."""
    history: int | None
    """(feature-weighted) How many recent steps give the direction and the usual step. Default: 5."""


class OfScorers(TypedDict, total=False):
    power: float | None
    """(distance) The score is 1 - (distance / max distance) ** power. Default: 1.0."""
    bandwidth: float | None
    """(kde) Sigma h of the kernel, in pixels. Default: a cell's radius."""
    scorer_model: PathLike | Model | None
    """(unet) A model from `cm.train` with `target='links'`."""
    scores: TableLike | Sequence[Any] | Mapping[int, Any] | None
    """(matrices) An .npz file of matrices named by frame, or a table of source, target (ids) and score."""


class OfCleanup(TypedDict, total=False):
    min_confidence: float | None
    """Cut tracks at links that are less likely to be right (auto). Default: 0."""
    min_length: int | None
    """Leave out tracks with fewer detections, unless their lineage has that many frames. Default: 1."""
    fill_gaps: bool | None
    """Bridge missed frames with rows marked as filled. Default: only with auto."""
    remove_drift: bool | None
    """Subtract the mean motion of all cells. That also erases a shared migration."""


class OfEvidenceSettings(TypedDict, total=False):
    masks: MovieLike | None
    """The cells' outlines, for points that have none."""
    images: MovieLike | None
    """The movie itself, in which cells are recognised and missed ones are sought."""


class OfLinkSettings(TypedDict, total=False):
    save_link_model: PathLike | None
    """Save what auto learned as this JSON file, for `link_model`."""


class LinkKeywords(
    OfLinkingStep,
    OfLinkers,
    OfScorers,
    OfCleanup,
    OfEvidenceSettings,
    OfLinkSettings,
    OfCalibrationSettings,
    OfTableSettings,
    OfOutlinedTableSettings,
):
    """Those of `link`."""


class OfPerMovieSettings(TypedDict, total=False):
    video: Literal["gif", "webp", "mp4"] | None
    """Also save the overlay as a gif, webp or mp4 video."""


class OfRunSettings(TypedDict, total=False):
    preset: Literal["jameson2021"] | None
    """jameson2021: that thesis's chain, drift removal included."""
    fresh: bool | None
    """Do everything again, even what the folder already holds."""


class RunKeywords(
    OfDetectionStep,
    OfDetectors,
    OfCalibrationSettings,
    OfMovieSettings,
    OfLinkingStep,
    OfLinkers,
    OfScorers,
    OfCleanup,
    OfMotility,
    OfDisplacement,
    OfSigma,
    OfWoundClosure,
    OfChemotaxis,
    OfReporters,
    OfSelection,
    OfAnalysisStep,
    OfPerMovieSettings,
    OfComparer,
    OfRunSettings,
):
    """Those of `run`."""


class OfSimulationSettings(TypedDict, total=False):
    agents: int | None
    """Number of agents, for a start at random. Default: 400."""
    frames: int | None
    """Number of frames, the start included. Default: 21."""
    interval: float | None
    """Time between frames. Default: that of `start`, or 1."""
    start: TracksLike | None
    """Tracks from one of whose frames to start, in their units."""
    start_frame: int | None
    """Which frame. Default: the first."""


class OfModels(TypedDict, total=False):
    alpha: float | None
    """(dorsogna) Self-propulsion. Default: 0.3. (dorsogna-dimensional) Self-propulsion. Default: 0.01."""
    C: float | None
    """(dorsogna) Strength of repulsion, relative to attraction. Default: 1.8."""
    ell: float | None
    """(dorsogna) Range of repulsion, relative to attraction. Default: 0.4."""
    sigma: float | None
    """(dorsogna) Noise on position. Default: 0.0. (dorsogna-dimensional) Noise on position. Default: 0.006."""
    length_scale: float | None
    """(dorsogna) The range of attraction, in the length unit. Default: 1.0."""
    time_scale: float | None
    """(dorsogna) The model's unit of time, in the time unit. Default: 1.0."""
    m: float | None
    """(dorsogna-dimensional) Mass. Default: 1.0."""
    beta: float | None
    """(dorsogna-dimensional) Friction. Default: 0.1."""
    C_r: float | None
    """(dorsogna-dimensional) Strength of repulsion. Default: 0.004."""
    C_a: float | None
    """(dorsogna-dimensional) Strength of attraction. Default: 0.002."""
    l_r: float | None
    """(dorsogna-dimensional) Range of repulsion. Default: 0.006."""
    l_a: float | None
    """(dorsogna-dimensional) Range of attraction. Default: 0.012."""
    speed: float | None
    """(vicsek) Speed of every agent. Default: 0.55. (persistent, confined, cells) Root mean square speed. Default:
    0.55. (run-and-tumble) Speed during a run. Default: 0.55."""
    radius: float | None
    """(vicsek) Range of alignment. Default: 5.0. (confined) Root mean square distance from home. Default: 3.0."""
    eta: float | None
    """(vicsek) Width of the noise on the heading, in radians. Default: 1.0."""
    D: float | None
    """(brownian) Diffusion coefficient. Default: 0.1."""
    persistence: float | None
    """(persistent, confined, cells) The time for which a heading lasts. Default: 5.0. (run-and-tumble) The mean
    duration of a run. Default: 5.0."""
    diameter: float | None
    """(cells) The distance at which two cells touch. Default: 3.0."""
    repulsion: float | None
    """(cells) The speed at which two cells on one spot would part. Default: 1.0."""
    inhibition: float | None
    """(cells) The rate at which contact turns a cell away. Default: 0.5."""
    bias_y: float | None
    """(cells) Drift along y. Default: 0.0."""
    bias_x: float | None
    """(cells) Drift along x. Default: 0.0."""
    division: float | None
    """(cells) The rate at which a cell divides. Default: 0.0."""


class SimulateKeywords(OfBoxSettings, OfSimulationSettings, OfSeed, OfModels):
    """Those of `sensitivity`."""


class OfStateFinder(TypedDict, total=False):
    count: int | None
    """The number of states or kinds. Default: chosen from the data."""
    most_states: int | None
    """The largest number to try. Default: 4."""
    switching: bool | None
    """Whether cells switch, or keep their kind. Default: chosen from the data."""


class StatesKeywords(OfStateFinder, OfCalibrationSettings, OfTableSettings):
    """Those of `states`."""


class OfSynthSettings(TypedDict, total=False):
    preset: str | None
    """Starting values: wander or scratch. Default: wander."""
    tracks: TracksLike | None
    """Film these, and not a simulated population."""
    seed: int | None
    """The same seed gives the same movie. Default: 0."""


class OfPopulation(TypedDict, total=False):
    frames: int | None
    """Number of frames. Default: 40."""
    size: NumbersLike | None
    """Size of the image: HEIGHTxWIDTH, or DEPTHxHEIGHTxWIDTH. Default: 384,512."""
    count: NumbersLike | None
    """Cells in view in the first frame, as N or LOW:HIGH. Default: 60,80."""
    step: NumbersLike | None
    """Length of each step, in pixels. Default: 0.5,4."""
    turn: NumbersLike | None
    """Angle of each turn, to either side, in degrees. Default: 0,50."""
    mitosis: NumbersLike | None
    """Each cell's chance of dividing in a frame. Default: 0.002,0.008."""
    apoptosis: NumbersLike | None
    """Each cell's chance of dying in a frame. Default: 0,0.002."""
    wound_width: float | None
    """Width of a scratch through the middle, in pixels. Default: 0."""
    wound_angle: float | None
    """Angle of the scratch from the x axis, in degrees. Default: 90."""
    front_speed: float | None
    """How fast each edge of the scratch advances, in pixels a frame. Default: 1.0."""


class OfMicroscope(TypedDict, total=False):
    contrast: Literal["nuclei"] | Literal["phase", "bright-field", "dic", "quantitative-phase", "cytoplasm"] | None
    """nuclei, or whole cells in: phase, bright-field, dic, quantitative-phase or cytoplasm. Default: nuclei."""
    cell_shape: Literal["round", "spread", "spindle", "sheet", "rod"] | None
    """Of whole cells: round, spread, spindle, sheet or rod. Default: spread."""
    diameter: float | None
    """Mean width of a nucleus or cell, in pixels. Default: 16."""
    variety: float | None
    """How much cells differ in shape, texture and brightness; 0 for not at all. Default: 1.0."""
    brightness: float | None
    """Photons that a typical cell gives in a pixel; of transmitted light, a tenth of them. Default: 120."""
    background: float | None
    """Photons of background in a pixel. Default: 80."""
    read_noise: float | None
    """Standard deviation of the camera's noise. Default: 4."""
    uneven_light: float | None
    """Share of the light that is lost toward the corners. Default: 0.3."""
    focus: NumbersLike | None
    """Sigma of the blur, in pixels, which wanders over this range. Default: 0.7,1.6."""
    bleaching: float | None
    """Share of the signal that fades with each frame. Default: 0.004."""
    jitter: float | None
    """Standard deviation of the stage's error in each frame, in pixels. Default: 0.3."""


class SynthKeywords(OfSynthSettings, OfPopulation, OfMicroscope, OfCalibrationSettings):
    """Those of `synth`."""


class OfTraining(TypedDict, total=False):
    seconds: float | None
    """The time budget. Default: 60, or none if `steps` is given."""
    steps: int | None
    """Train for this many steps. Without `seconds`, that is repeatable."""
    start: PathLike | Model | None
    """bundled, scratch, or a model file. Default: bundled, or scratch for jameson2021."""
    recipe: str | None
    """One of default, jameson2021. Default: default."""
    diameter: float | None
    """Width of a cell, in pixels. Default: estimated."""
    seed: int | None
    """Seed of the random choices. Default: 0."""


class OfTrainSettings(TypedDict, total=False):
    target: Literal["nuclei", "links"] | None
    """nuclei for the detector (of whole cells too), or links for the unet scorer. Default: nuclei."""
    masks: MovieLike | Sequence[MovieLike] | None
    """For links: the cells' masks. Default: the image, if it is masks, or disks."""


class TrainKeywords(OfTraining, OfTrainSettings, OfCalibrationSettings, OfMovieSettings, OfTableSettings):
    """Those of `train`."""


class OfTuneSettings(TypedDict, total=False):
    metric: str | None
    """The score of `cm.evaluate` to improve. Default: link_errors, lost10 with `partial`, or f1 for a detector."""


class OfSearch(TypedDict, total=False):
    method: Literal["grid", "cmaes"] | None
    """grid, or cmaes (needs the tune extra). Default: grid."""
    search: RangesLike | None
    """What to vary, as max_distance=10:40,memory. Default: every setting with a usual range."""
    trials: int | None
    """About how many settings to try. Default: 100."""
    seed: int | None
    """Seed of CMA-ES. Default: 0."""


class TuneKeywords(
    OfTuneSettings,
    OfSearch,
    OfScoring,
    OfDetectionStep,
    OfDetectors,
    OfCalibrationSettings,
    OfMovieSettings,
    OfLinkingStep,
    OfLinkers,
    OfScorers,
    OfCleanup,
    OfEvidenceSettings,
    OfTableSettings,
    OfOutlinedTableSettings,
):
    """Those of `tune`."""
