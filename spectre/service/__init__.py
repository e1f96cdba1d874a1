"""The streaming runtime: a source, an operator, sinks and a checkpoint, joined by one loop.

`parts` says what each of them must do, and `runtime.Runtime` is the loop.
"""
