"""Reading and writing users' files.

`source.open_inputs` finds the files, opens each (`formats`), and settles one schema for them all
(`values`, `columns`). `output.write` writes a result.
"""
