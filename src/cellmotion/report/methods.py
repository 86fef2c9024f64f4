"""A paragraph of methods, from what was run."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from cellmotion.analyses.analysis import Analysis
from cellmotion.core.version import __version__
from cellmotion.report.page import Section
from cellmotion.study.comparison import Comparison

_DETECTORS = {
    "unet": "were outlined by {model}",
    "blob": "were located as bright spots (Crocker and Grier 1996)",
    "masks": "were taken from label images",
}
_TESTS = {
    "paired t": "paired t-tests",
    "Welch t": "Welch's t-tests",
    "Dunnett": "Dunnett's test",
    "Dunnett, by replicate": "Dunnett's test with replicates as blocks",
    "Dunnett, random replicates": "Dunnett's test in a mixed model with a random intercept for each replicate",
    "t, random replicates": "t-tests in a mixed model with a random intercept for each replicate",
}


def methods_section(sentences: Sequence[str]) -> Section:
    return Section(
        "Methods", " ".join([f"The data were analysed with cellmotion {__version__}.", *filter(None, sentences)])
    )


def tracking_methods(settings: Mapping[str, Any]) -> list[str]:
    """From the settings in a run.json."""
    detector, linker = (
        one["name"] if isinstance(one := settings[step], Mapping) else one for step in ("detector", "linker")
    )
    model = f"the U-Net {Path(settings['model']).name}" if settings.get("model") else "its bundled U-Net"
    found = _DETECTORS.get(detector, "were found by the detector '{name}'").format(model=model, name=detector)
    linked = (
        "its default linker, which learns how cells move and look from the movie"
        if linker == "auto"
        else f"the linker '{linker}'"
    )
    return [
        f"Cells {found}, and linked by {linked}.",
        f"Tracks were cut at links with a probability under {settings.get('min_confidence')}."
        * bool(settings.get("min_confidence")),
        f"Tracks of under {settings.get('min_length')} detections were left out." * (settings.get("min_length", 1) > 1),
        "The mean motion of all cells was subtracted." * bool(settings.get("remove_drift")),
    ]


def analysis_methods(analysis: Analysis) -> list[str]:
    rules = "; ".join(f"{rule} (which removed {count})" for rule, count in analysis.removed.items())
    of_motion = ("kinematics", "motility", "displacement") * analysis.is_of_a_wound_alone
    return [
        "The motion of the stage was subtracted." * analysis.stage.moves,
        f"The {len(analysis.tracks.ids)} tracks that met these rules were measured: {rules}." * bool(rules),
        *(found.method for name, found in analysis.findings.items() if found and name not in of_motion),
    ]


def comparison_methods(result: Comparison) -> list[str]:
    further, layout, movies = result.further, result.layout, result.values["movie"].nunique()
    fewest, most = result.replicates.groupby("condition")["replicate"].nunique().agg(["min", "max"])
    rules = "; ".join(dict.fromkeys(further["selection"]["rule"])) if "selection" in further else ""
    tests = " or ".join(_TESTS[name] for name in dict.fromkeys(result.effects.get("test", ())) if name in _TESTS)
    return [
        f"Only tracks that met these rules were measured: {rules}." * bool(rules),
        *result.methods,
        f"Of {movies} movies, each condition had {fewest}{f' to {most}' * (most > fewest)} "
        f"replicate{'s' * (most > 1)}, whose means were the unit of every test.",
        f"Speed is a mean over single steps, and net speed and straightness over windows of {result.window} steps; "
        "each track counted by the time for which it was seen." * bool(result.values["track"].notna().any()),
        f"Conditions were compared with {result.conditions[0]} by two-sided {tests}, and p-values were adjusted for "
        "the number of tests by Holm's method." * bool(tests),
        "Forward migration indices were tested against 0 by one-sample t-tests." * ("direction" in further),
        f"The effects of {' and '.join(layout.factors)} and their interaction were tested by "
        "analysis of variance (type III)." * ("factors" in further),
        "Four-parameter logistic curves were fitted by least squares, with profile-likelihood intervals of the EC50."
        * ("dose_response" in further),
    ]
