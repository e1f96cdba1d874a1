"""JSON in text, and VARIANT. Both are parsed into a tape, which paths then walk."""
