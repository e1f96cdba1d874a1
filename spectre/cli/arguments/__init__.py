"""From the words of the command line to a query, its inputs and its output."""
