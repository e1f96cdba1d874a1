"""Where events come from. Each input has a reader of its own, and so its own header."""
