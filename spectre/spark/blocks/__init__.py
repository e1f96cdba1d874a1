"""Events as blocks of Arrow data, and their order."""
