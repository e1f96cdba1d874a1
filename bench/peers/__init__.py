"""Other engines. Each gives its seconds, and the count and sums of its matches."""
