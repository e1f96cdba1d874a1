"""Parquet files as one table: the driver reads the footers, and tasks read the row groups."""
