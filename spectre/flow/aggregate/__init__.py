"""Windows, aggregates and user modules, and two ways to evaluate them: panes and the sweep."""
