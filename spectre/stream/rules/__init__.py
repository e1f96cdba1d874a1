"""Rule sets as live streams, which can change while they run.

roster    the rules of a stream, each with the editions that it still needs
updating  from one roster to the next
stored    a roster in a snapshot
native    the native stream, in step with a roster; `lineup` is what that binds
core      its pushes and upkeep, with `tables` for what they find and `faults` for what fails
retuned   a single query that was retuned, as a roster of one
"""
