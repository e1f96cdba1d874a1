"""Real servers for the tests, on loopback. Each installs itself into build/ when first needed."""
