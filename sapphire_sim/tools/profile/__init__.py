"""`profile` shows where cycles and energy go."""
