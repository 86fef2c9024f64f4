"""A first result, with nothing to download."""

from pathlib import Path

from cellmotion.batch.run import run
from cellmotion.core.executor import Workers
from cellmotion.core.files import PathLike
from cellmotion.pipeline.run import RunResult
from cellmotion.pipeline.synth import synth


def demo(out: PathLike = "demo-results", *, workers: Workers = None) -> RunResult:
    """Film a synthetic scratch assay into `out`/input, and run the whole chain on it."""
    source = Path(out) / "input"
    synth(source, preset="scratch", workers=workers)
    result = run(source / "movie.tif", out, workers=workers)
    assert isinstance(result, RunResult)
    return result
