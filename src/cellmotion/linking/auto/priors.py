"""What `auto` believes before it has seen a movie, and where each belief came from.

The priors of regressions and distributions are refitted to the movie, and count for no more than the few observations
given as their strength. Costs and limits stay as they are here. Lengths are in typical steps. Three sources are named:

- *reasoned*: it follows from geometry or from biology, as its comment says.
- *developed*: a round number that worked on the simulator and on the sets in docs/benchmarks.md, and was not searched.
- *neutral*: a covariate that is not listed starts at 0.
"""

Coefficients = dict[str, float]
"""The weight of each covariate of a regression, by name."""

# ---- Steps (developed)

STEP_MEAN: Coefficients = {
    "last step": 0.15,
    "older steps": 0.1,
    "next step of the closest neighbours": 0.1,
    "next step of a wider ring": 0.3,
}
STEP_LOG_SCALE: Coefficients = {
    "intercept": -0.2,
    "length of the last step": 0.15,
    "length of older steps": 0.2,
    "length of the neighbours' steps": 0.1,
    "length of the frame's steps": 0.1,
}
STEP_STRENGTH = 20
STEP_FREEDOM = 3.5
STEP_GROWTH = 0.7
"""Reasoned: a step grows as time to a power between 0.5, for diffusion, and 1, for a straight line."""
STEP_CARRY = 0.8

# ---- Kinds of cell (reasoned: a cell mostly stays as it is, and one without a past is more often one that moves)

MOVING: Coefficients = {"has no last step": 1.0, "the last step was a moving cell's": 4.0}
"""The intercept starts from the share of moving cells in a first survey."""

# ---- Events (developed): the chance for each cell and frame, and the slopes of its log-odds

BIRTH, END, LONE, MISS, DIVIDE, MERGE, PART = "birth", "end", "lone", "miss", "divide", "merge", "part"
"""LONE is the end of a track at its first detection. In a MERGE two cells become one detection; PART undoes it."""

_AT_THE_BORDER: Coefficients = {"at the border": 2.0, "near the border": 1.5, "cut by the border": 1.5}
EVENTS: dict[str, tuple[float, Coefficients]] = {
    BIRTH: (0.01, _AT_THE_BORDER | {"doubt of the detector": 1.0}),
    END: (0.01, _AT_THE_BORDER),
    LONE: (0.1, {"at the border": 1.0, "near the border": 0.5, "doubt of the detector": 0.5}),
    MISS: (0.01, {}),
    DIVIDE: (0.01, {"forked lately": -2.0, "cut by the border": -2.0}),
    MERGE: (0.002, {}),
    PART: (0.0005, {"began in a merge": 5.0}),
}
INTERCEPT_PRECISION, SLOPE_PRECISION = 0.3, 1.5
FRAME_OFFSET_PRECISION = 2.0
GAP_RATIO = 0.35
"""The chance that a cell, once missed, is missed again."""
LEAST_PARTING = 0.15
"""Reasoned: cells that merged must be able to part, or an early round that saw no parting would settle the matter."""

# ---- Appearance (developed)

APPEARANCE_BLEND = (0.55, 0.2)
"""The weights of the present value and of the running mean, in the prediction of the next."""
APPEARANCE_CHANGE = 0.4
"""The variance of a change, as a share of that between cells."""
APPEARANCE_LOG_SCALE: Coefficients = {"outlyingness": 0.25, "contact": 0.5, "doubt of the detector": 0.5}
SUDDEN_CHANGE = 0.01
"""The share of steps in which appearance changes wholly, as when a nucleus condenses to divide."""
RESHAPING, MOST_RESHAPING = 0.1, 0.6
"""The least and the greatest share in which an outline changes wholly but keeps its mass, as around mitosis."""
SUDDEN_CHANGE_IF_CUT = 0.5
"""Reasoned: the part of a cell that the border leaves in view says little of the whole."""
OVERLAP_WEIGHT, MOST_OVERLAP_EVIDENCE = 0.5, 4.0
"""Overlap says in part what shape and size have said, so its evidence counts by half."""

# ---- Junctions (reasoned: two cells that were one lie somewhat nearer than neighbours do, and their sizes add up)

JUNCTION_APART, JUNCTION_APART_LOG_SPREAD = 0.7, 0.5
JUNCTION_SHIFT = 1.2
JUNCTION_STRENGTH = 4

# ---- Counting cells on points alone (developed), as costs in units of log-probability

APPEARING = 4.0
JUNCTION_LINK, MISMATCH_WEIGHT = -1.5, 0.05
STAYING_HIDDEN = 0.3
"""For each frame."""
LEAST_SIZE_SPREAD = 0.25

# ---- Tracklets, where there are pixels (developed; these are not refitted)

JUMP = 0.02
"""The share of steps that are about as long as the cell, as when it lets go and rounds up."""
HIDING, EMERGING = 0.3, 0.15
"""In one frame: the chance that a cell goes into an outline that lies in its way, and that a hidden one comes out."""
STAYING_HIDDEN_IN_OUTLINE, BORN_HIDDEN = 0.15, 5.0
"""The first is -ln(1 - EMERGING), for each frame. The second says that under 1% of outlines hold two cells."""
CLUMPED_GAIN = 0.4
"""The logarithm of a gain in mass that takes a second cell."""
LOST_IN_A_CLUMP = 0.3
"""The least chance that a track which ends in mid-field has gone into another outline."""
CLUMP_FROM_NOWHERE = 0.01
"""An outline that has long been followed, with no cell lost near it, is so much less likely than any to hold two."""
ROUND, CLUMP_LOOKS_ROUND = 1.25, 0.5
"""Two cells are less elongated than that only if they lie nearly on top of each other."""
SIZE_WEIGHT = 0.25
"""What one frame's size says of the number of cells, as a share of what it would if frames were independent."""
MASS_CHANGE, MOST_MASS_EVIDENCE = 0.12, 4.0
SURE_DETECTION = 4.0
"""No detector's log-odds count for more than this."""
DEBRIS, LASTING = 1.0, 0.7
"""The cost of a chain of false detections, and of each frame that it lasts, besides the detector's log-odds."""
PIECE, PIECE_CONTACT, SPECK = 1.5, 0.15, 0.25
"""The log-odds of an outline that touches others with that share of its rim, or has that share of the usual size."""
MISSED_BY_SEARCH = 0.2
"""The chance that a search of the image does not find a cell that is there."""
MOST_JOIN_CONFIDENCE, MOST_DAUGHTER_CONFIDENCE = 0.85, 0.97
"""These links were overlooked or are unusual, and the model of them is rough."""

# ---- Divisions, where there are pixels (reasoned)

DIVISION_RATE = 0.005
"""A cycle of a day, at some minutes a frame."""
MITOTIC_CHANGE, MITOTIC_MASS_CHANGE = 3.5, 1.5
"""A mother rounds up or condenses, and newborn cells spread or swell: they change this many times more than usual."""
MOST_MITOTIC_GAIN = 0.33
"""Of the logarithm of the mass: about half of what a second cell adds."""
SIGNATURE_SEEN, MOST_SIGNATURE = 0.8, 6.0
"""The share of divisions in which a frame catches that change, and the most log-odds that it can give."""
CLUMPS_PER_SEEN, FEWEST_VOUCHED = 2.0, 2.5
"""Not every clump is seen to form. In a movie with fewer splits than that, so many must show the signature."""
SISTERS_OVERLAP = 0.15
"""The share of divisions whose daughters lie on each other at first, and part only later."""
DAUGHTERS_SHIFT, DAUGHTERS_APART, DAUGHTERS_APART_LOG_SPREAD = 0.7, 1.6, 0.4
"""Two that touch, each of half the mother's volume, lie 1.6 of her radii apart."""
DAUGHTERS_SUM_SPREADS, SISTERS_DIFFER = (0.15, 0.3), 0.2
"""Of the logarithms of their mass and of their brightness over hers, and of one sister's over the other's.

The noise of measuring is added. Learning may narrow them, but never widen them: it would else take any cell that
appears beside another for a daughter.
"""
UNLIKE_SISTERS = 0.1
MOST_SUM_SHIFT = 0.25
"""Two round daughters have 1.26 times their mother's area, so the mean may move by that much."""
OUT_OF_VIEW = 0.1
"""The chance that a daughter shares an outline, or is cut by the border."""
MITOSIS_STRENGTH = 6
UNSEEN_SHARE, FEWEST_UNSEEN = 0.1, 4
"""The share of the tracks that end in mid-field which divide unseen. A movie must show that many for any to count."""
DARK_FRAMES, DARK_LOG_SPREADS = 6.0, (0.6, 0.4)
"""FUCCI is dark for an hour or two. The spreads are those between divisions, and between sisters."""
CYCLE_BY_RATE = 0.5
"""Until cycles are seen, one is taken to last this over the rate of division. It is ln 2 if every cell cycles."""
SHORTEST_CYCLE, HASTY = 0.5, 0.002
"""Before that share of the usual cycle has passed, a cell divides at that share of the usual rate.

Before half of that again, it is the square of that share.
"""
