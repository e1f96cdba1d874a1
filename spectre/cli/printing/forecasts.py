"""The scores of a replay, as text and as a picture."""

from __future__ import annotations

import datetime as dt
import math

from spectre.stream.clock import Clock
from spectre.stream.forecast.scores import THRESHOLDS, Trial

_BAR = 20


def format_trial(trial: Trial, clock: Clock) -> str:
    base, windows = trial.brier_of_base_rate, len(set(trial.windows.tolist()))
    skill = f"{1 - trial.brier / base:.3f}" if base else "none: all had the same outcome"
    lines = [
        f"forecasts:          {len(trial.chances):,} of {windows:,} windows"
        f", and {trial.without_probability:,} without a probability",
        f"came true:          {trial.matched.mean():.1%}",
        f"Brier score:        {trial.brier:.4f}, against {base:.4f} for the base rate",
        f"skill:              {skill}",
        f"calibration error:  {trial.calibration_error:.3f}",
        "",
        "threshold     alerts  precision  recall  median lead",
    ]
    for each in map(trial.alerts, THRESHOLDS):
        shares = f"{_share(each.precision):>9}  {_share(each.recall):>6}"
        lines.append(
            f"{each.threshold:>9.2f}  {each.windows:>9,}  {shares}  {_length(each.lead, clock)}"
        )
    lines += ["", "forecast  came true  forecasts"]
    for forecast, outcome, count in trial.bins():
        bar = "#" * round(outcome * _BAR)
        lines.append(f"{forecast:>8.1%}  {outcome:>9.1%}  {count:>9,}  {bar}".rstrip())
    return "\n".join([*lines, ""])


def draw_reliability(trial: Trial, format_: str) -> bytes:
    from matplotlib.figure import Figure

    from spectre.insight.plot import render

    figure = Figure(figsize=(5, 6), layout="constrained")
    curve, counts = figure.subplots(2, sharex=True, height_ratios=[4, 1])
    forecasts, outcomes, sizes = zip(*trial.bins(), strict=True)
    curve.plot([0, 1], [0, 1], ls="--", color="grey", label="perfectly calibrated")
    curve.plot(forecasts, outcomes, marker="o", label="this query")
    curve.set(
        ylabel="share that came true", title=f"calibration error {trial.calibration_error:.3f}"
    )
    curve.legend()
    counts.bar(forecasts, sizes, width=0.04)
    counts.set(xlabel="forecast", ylabel="forecasts")
    return render(figure, format_)


def _share(share: float) -> str:
    return "-" if math.isnan(share) else f"{share:.1%}"


def _length(units: float, clock: Clock) -> str:
    if math.isnan(units):
        return "-"
    amount = units * float(clock.step)
    return str(dt.timedelta(seconds=round(amount, 3))) if clock.is_temporal else f"{amount:g}"
