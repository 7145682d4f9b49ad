"""The view under the instructions: what the memories and the arithmetic do in each cycle."""
