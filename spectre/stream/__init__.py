"""Live streams: `Query.stream` and `Query.restore` make them.

live       the public `Stream`: one transaction for each push
progress   sources, lateness and the watermark, in the units of `clock`
core       the native stream, with `storage`, `shelf` and `outlets` for columns of every type
changes    retractions and insertions, for `late="repair"`
snapshots  the stored format
ordered    the same core for files that are in order
"""
