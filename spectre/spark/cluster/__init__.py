"""Sessions, and passes of tasks that hand on bytes. Nothing here knows a query."""
