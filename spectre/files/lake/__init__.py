"""Folders in which a log says which files count: Delta, Iceberg, and Structured Streaming's sink.

The libraries read only the logs. The files are opened like any other, so executors need no library.
"""
