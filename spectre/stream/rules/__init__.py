"""Rule sets as live streams, which can change while they run.

rule_list  the rules of a stream, each with the editions that it still needs
updating   from one rule list to the next
stored     a rule list in a snapshot
native     the native stream, in step with a rule list; `bound_rules` is what that binds
core       its pushes and upkeep, with `tables` for what they find and `faults` for what fails
retuned    a single query that was retuned, as a rule list of one
"""
