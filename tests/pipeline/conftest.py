import numpy as np
import pytest
import tifffile
from helpers import ODD, spots


@pytest.fixture
def design(tmp_path):
    """Two conditions of two replicates. The second moves three times as fast."""
    rng, lines = np.random.default_rng(0), ["file,condition,replicate"]
    grid = np.mgrid[20:120:27, 20:120:27].reshape(2, -1).T
    for k, name in enumerate(["a", "b", "c", ODD]):
        paths = grid + np.cumsum(rng.normal(0, 0.5 + k // 2, (6, 16, 2)), axis=0)
        frames = np.array([spots((125, 125), centres, seed=t) for t, centres in enumerate(paths)], np.float32)
        tifffile.imwrite(tmp_path / f"{name}.tif", frames, imagej=True, metadata={"axes": "TYX"})
        lines.append(f"{name}.tif,{ODD if k > 1 else 'control'},{k % 2}")
    (tmp_path / "design.csv").write_text("\n".join(lines), encoding="utf-8")
    return tmp_path / "design.csv"
