"""The probability that an open window ends in a match.

The core samples *sightings* of open windows. `evidence` keeps them until their outcomes can be
used, `drift` says which of them still count, and `model` is fitted to those. A `learner` does that
for one query or rule, and the `forecaster` joins them to a stream. `early` gives `alerts`.
"""
