"""Answers about a query and its data, other than the matches.

Each is found by running a variant of the plan afterwards, so an ordinary run pays nothing for it.

subject     a plan with its events, and variants of it
variables   the rows that satisfy each variable
attempts    how far attempts get
fragility   ties, and matches that rest on the end of the input
warnings    likely mistakes in a query
scenes      the rows that a plot shows
plot        draws them
"""
