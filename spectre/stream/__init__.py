"""Live streams: `Query.stream` and `Query.restore` make them.

live       the public `Stream`: one transaction for each push; `rule_stream` has `RuleStream`
opening    the core for either, from a snapshot
progress   sources, lateness and the watermark, in the units of `clock`
hosted     the same, with what a runtime needs besides
core       the native stream; `storage`, `arrow_columns` and `result_columns` let it hold any type
query_core that of one query, and `rules` that of a rule set
changes    retractions and insertions, for `late="repair"`
snapshots  the stored format
ordered    the same core for files that are in order
"""
