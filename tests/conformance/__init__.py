"""Generated standard queries, run here and on a real Trino: `make conformance`."""
