"""Types for records that are still arriving: the first settle them, and later ones widen them."""
