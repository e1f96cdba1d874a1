"""The shuffle: keys go to hash buckets, and long partitions are sorted."""
