"""Many queries over one input."""
