"""A batch DataFrame. If it is a scan of Parquet files, the tasks read these; else Spark does.

routes        chooses, and says why
plans         recognises a scan in Spark's physical plan, with its filter (`catalyst`)
scanned       lists its files, checks their `columns`, and skips what `pruning` rules out
crossing      has Spark hand over as little as it can, by the tests that `spark_sql` writes
"""
