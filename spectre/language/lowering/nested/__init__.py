"""Arrays, maps and rows. To the core each is a list: a row of its fields, a map of its pairs."""
