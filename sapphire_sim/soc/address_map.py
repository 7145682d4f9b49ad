"""Where the core's memories and registers lie on the bus, as byte offsets of 32-bit words.

The chip's own map is unpublished. This one is ours.
"""

WORD_BYTES = 4

CACHE = 0x0000  # 8192 words; an entry is the low 24 bits
PROGRAM = 0x8000  # 256 words, write only
CDT = 0x8400  # 64 words, write only

SEEDS = {"r0": 0x8500, "r1": 0x8520}  # eight words each, the most significant first
REGISTERS = {"reg": 0x8540, "tmp": 0x8544, "c0": 0x8548, "c1": 0x854C, "flag": 0x8550}

# Write the program's length in words, plus the CDT's length shifted left by CDT_LENGTH_SHIFT.
# The core then runs from word 0 to an `end`, while the host sleeps.
START = 0x8600
CDT_LENGTH_SHIFT = 16

KECCAK_MODE = 0x8700  # a write clears the state, and selects one of `keccak.MODES`
KECCAK_DATA = 0x8704  # a port one byte wide: writes absorb, reads squeeze
KECCAK_CUSTOMIZATION = 0x8708  # likewise; a string written here first makes a SHAKE a cSHAKE
