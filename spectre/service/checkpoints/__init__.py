"""Checkpoints: when they are taken, and how they lie in a folder."""
