"""Draws docs/performance.png from the last run of bench/test_peers.py."""

import json

import numpy as np
from matplotlib.figure import Figure

from bench import tables
from bench.conftest import FIGURES
from bench.test_peers import STANDARD

figures = json.loads(FIGURES.read_text())


def rate(test, name, figure="peer"):
    found = (each for key, each in figures.items() if key.startswith(f"{test}{name}"))
    return next(found, {}).get(figure, np.nan)


engines = {
    "SPECTRE": [rate("trino[", name, "million_a_second") for name in STANDARD],
    "Trino": [rate("trino[", name) for name in STANDARD],
    "pandas-match-recognize": [rate("pandas[", name) for name in STANDARD],
}
figure = Figure(figsize=(8, 3.6), layout="constrained")
axes = figure.subplots()
for number, (engine, rates) in enumerate(engines.items()):
    bars = axes.bar(np.arange(len(STANDARD)) + 0.27 * (number - 1), rates, 0.25, label=engine)
    axes.bar_label(bars, ["" if np.isnan(each) else f"{each:.2g}" for each in rates], fontsize=8)
axes.set_xticks(range(len(STANDARD)), STANDARD)
axes.set(
    yscale="log", ylabel="million rows a second", title="The same SQL on two cores (synthetic data)"
)
figure.legend(loc="outside lower center", ncols=len(engines), frameon=False)
figure.savefig(tables.ROOT / "docs/performance.png", dpi=110)
