"""What can be settled row by row, before the events are moved, grouped or ordered."""
