"""The Sapphire core: its state, its kernels, and the interpreter of its words."""
