"""The flows that users write, and the steps from one node of the graph to the next."""
