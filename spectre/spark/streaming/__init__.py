"""State in Structured Streaming: one operator, for `match_recognize` and for flows."""
