"""The system around the core: a bus, its devices, and the masters that drive them."""
