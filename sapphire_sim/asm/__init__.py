"""Text to words and back: preprocessor, assembler, disassembler, and the files that hold words."""
