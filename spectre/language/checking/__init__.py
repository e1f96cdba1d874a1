"""Every check of a query that needs no schema."""
