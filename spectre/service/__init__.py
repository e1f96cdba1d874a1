"""The streaming runtime: a source, an operator, sinks and a checkpoint, joined by one loop.

`parts` says what each of them must do, `runtime.Runtime` is the loop, and `assembly.Service` makes
the parts that a user's options ask for.
"""
