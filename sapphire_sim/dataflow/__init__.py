"""Abstract interpretation: what is known of the core's contents without their values."""
