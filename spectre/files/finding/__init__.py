"""From the names that a user gives to the files that they stand for, on any file system."""
