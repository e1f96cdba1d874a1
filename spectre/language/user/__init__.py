"""The functions that a user passes to `compile`.

declaration   what a function takes and returns, as far as its author has said
annotations   reads that from its signature
calls         types a call, and chooses how it is computed
blocks        calls a function on a block of rows
vectorized    calls one on whole columns
conversion    between the core's stored values and Python's
compiled      the C signature of a `scipy.LowLevelCallable`
libraries     finds the same machine code in another process
pickling      takes the functions of a query to another process
failures      carries an exception through the core
"""
