"""`asm` and `disasm` turn source into words, and back."""
