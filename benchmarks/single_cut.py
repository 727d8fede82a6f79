"""A single cut in 100,000 rows, side by side with pwlf's `fitfast`. Needs `pip install pwlf`.

pwlf joins its pieces, so the joined fit is the like-for-like one. Its start is random, so its loss is the best of ten.
Both losses are recomputed here from the predictions.
"""

from functools import partial
from itertools import count

import numpy as np
import pwlf
from harness import duration, heading, measure, row

import varsmith as vs

ROWS = 100_000
TRUTHS = {
    "bend": lambda x: x + 2 * np.maximum(x - 6, 0),
    "bend and jump": lambda x: 0.1 * x + (x > 6) * (1 + 0.5 * (x - 6)),
    "slight bend": lambda x: x + 0.1 * np.maximum(x - 6, 0),
}


def fitfast(x, y, seed):
    model = pwlf.PiecewiseLinFit(x, y, seed=seed)
    model.fitfast(2)
    return model


def cutting(tool, truth):
    rng, seeds = np.random.default_rng(0), count()
    x = rng.uniform(0, 10, ROWS)
    y = TRUTHS[truth](x) + rng.normal(size=ROWS)
    fit = (lambda: fitfast(x, y, next(seeds))) if tool == "pwlf" else partial(vs.find_cuts, x, y, jump=tool == "jump")
    return fit, lambda _: min(np.sum((y - fit().predict(x)) ** 2) for _ in range(10))


def main():
    heading("truth", "fit", "time", "times faster", "loss, less pwlf's best")
    tools = "pwlf", "joined", "jump"
    for truth in TRUTHS:
        runs = measure(*((cutting, tool, truth) for tool in tools), turns=3)
        for tool, run in zip(tools, runs, strict=True):
            excess = round(run.quality - runs[0].quality, 8) + 0.0
            row(truth, tool, duration(run.seconds), f"{runs[0].seconds / run.seconds:.0f}", f"{excess:.8f}")


if __name__ == "__main__":
    main()
