"""One long partition on many tasks. docs/seams.md explains the protocol."""
