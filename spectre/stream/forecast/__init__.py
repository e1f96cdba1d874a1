"""The probability that an open window ends in a match.

The core samples *sightings* of open windows. `evidence` keeps them until their outcomes can be
used, `drift` says which of them still count, `model` is fitted to those, and `forecaster` joins it
all to a stream.
"""
