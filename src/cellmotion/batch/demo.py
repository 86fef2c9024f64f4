"""A first result, with nothing to download."""

from dataclasses import replace
from pathlib import Path

from cellmotion.batch.run import run
from cellmotion.core.executor import Workers
from cellmotion.core.files import PathLike
from cellmotion.evaluation.scoring import Scoring
from cellmotion.pipeline.finishing import RunResult
from cellmotion.pipeline.synth import synth

_SHOWN = ("link_errors", "division_f1", "tra")


def demo(out: PathLike = "demo-results", *, workers: Workers = None) -> RunResult:
    """Film a synthetic scratch assay into `out`/input, run the whole chain on it, and score the result.

    Parameters
    ----------
    out : path
        The results folder.
    workers : int or Executor, optional
        Default: a thread a core, up to 8.

    Returns
    -------
    RunResult
        Its `summary` has the scores under "accuracy".

    Examples
    --------
    >>> demo().summary["accuracy"]  # doctest: +SKIP
    """
    source = Path(out) / "input"
    truth = synth(source, preset="scratch", workers=workers).truth
    result = run(source / "movie.tif", out, workers=workers)
    assert isinstance(result, RunResult)
    scores = Scoring().evaluate(result.tracks, truth).scores
    accuracy = {"detection_f1": scores["f1"]} | {name: scores[name] for name in _SHOWN}
    return replace(result, summary=result.summary | {"accuracy": accuracy})
