"""Section 5.3.2 of Jameson (2021): the D'Orsogna model, started from a real scratch assay, beside what the cells did.

python examples/fit_fibroblasts.py FIBROBLAST_FOLDER OUT
"""

import sys
from pathlib import Path

import numpy as np

import cellmotion as cm

real, out = cm.read_tracks(Path(sys.argv[1]) / "position09.csv.gz"), Path(sys.argv[2])
real = real.take((real.frame >= 6) & (real.frame <= 125))  # the first frames miss many cells

# The model's defaults are the thesis's. The wall on the wound's side is open.
world = {"box": (-0.05, 0.935, -0.05, 1.212), "walls": ("reflect", "open", "reflect", "reflect")}
simulated = cm.simulate("dorsogna-dimensional", start=real, frames=120, **world)
cm.crocker(real, np.logspace(-2, -0.8, 400), out / "crocker", other=simulated, space="both", weight=1)

fit = cm.fit(real, "dorsogna-dimensional", out / "fit", simulations=400, most_frames=20, **world)
print(*fit.rows(), fit.check.verdict, sep="\n")
