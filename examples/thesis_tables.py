"""Tables 4.3 to 4.6 of Jameson (2021): Nelder-Mead on one and two parameters, without noise and with it.

python examples/thesis_tables.py [REPLICATES]    (the thesis has 100)
"""

import sys

import cellmotion as cm

replicates = int(sys.argv[1]) if len(sys.argv) > 1 else 5
true = {"alpha": 0.3, "C": 1.8, "ell": 0.4}
singles, pairs = [["alpha"], ["C"], ["ell"]], [["alpha", "ell"], ["C", "ell"]]

for table, sigma, sets in ("4.3", 0, singles), ("4.4", 0, pairs), ("4.5", 0.05, singles), ("4.6", 0.05, pairs):
    print(f"Table {table}: sigma {sigma}")
    data = cm.simulate("dorsogna", sigma=sigma, **true)
    options = {"fixed": {"sigma": sigma}, "replicates": replicates if sigma else 1, "seconds": 1e6, "check": False}
    for summary in "density", "crocker":
        for free in sets:
            runs = cm.fit(data, free=free, method="nelder-mead", summaries=summary, **options).details["runs"]
            # The thesis's simplexes come first, and then the best of all starts in each replicate.
            theirs = runs[runs["simplex"] < len(free)].groupby("simplex")
            best = runs.loc[runs.groupby("replicate")["loss"].idxmin()]
            for start, own in [*((f"simplex {k + 1}", own) for k, own in theirs), ("best start", best)]:
                found = (
                    f"{n} {own[n].mean():.4f} ± {own[n].std(ddof=0):.4f} ({own[n].mean() / true[n] - 1:+.2%})"
                    for n in free
                )
                print(f"  {summary:<8} {start:<12}", *found, sep="  ", flush=True)
