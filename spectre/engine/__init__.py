"""From a plan to a result: lowering for the native core, running it, and building the output."""
