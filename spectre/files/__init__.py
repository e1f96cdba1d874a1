"""Reading and writing users' files.

`source.open_inputs` finds the files (`finding`, `lake`), opens each (`formats`, `text`), and
settles one schema for them all (`values`, `columns`), which `fitting` then fits to a query. `live`
does the same for records that are still arriving. `writing` writes a result.
"""
