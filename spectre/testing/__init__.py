"""Tests rules on the examples beside them.

`examples` finds the files, `running` runs a rule on its events, and `difference` compares.
"""
