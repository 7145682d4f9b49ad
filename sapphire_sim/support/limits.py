"""The limits on input. docs/files.md lists them, and a test keeps that list true."""

SOURCE_BYTES = 4 << 20  # This counts a program with all that it includes.
SOURCE_LINES = 100_000  # This counts the lines of code in one file.
STATEMENT_CHARACTERS = 4096
EXPANDED_LINES = 200_000
EXPANDED_CHARACTERS = 4 << 20
# This keeps the largest program's disassembly within the limits on source.
PROGRAM_WORDS = 32_768
DEBUG_INSTRUCTIONS = 16_384
NESTING_DEPTH = 32  # of includes, macros, blocks and brackets
EXPRESSION_DEPTH = 200
CONSTANT_BITS = 256
WORD_FILE_BYTES = 64 << 20
ARRAY_FILE_BYTES = 1 << 20
CDT_FILE_BYTES = 1 << 20
KAT_FILE_BYTES = 256 << 20
STEP_FILE_BYTES = 64 << 20
CHIP_FILE_BYTES = 1 << 20
CDT_ENTRIES = 64
# These three bound a chip's description.
CACHE_ENTRIES = 65_536
BUTTERFLIES = 64
CHIP_CONSTANT = 1_000_000  # a given count of cycles, current or clock
# This bounds the words expected for one polynomial. Only a large `bitlen` comes near it.
SAMPLER_WORDS = 1 << 22
HOST_OUTPUT_BYTES = 64 << 20  # of SHAKE or random bytes, in one call
CHARGED_ACTIONS = 1 << 48  # in one call
ITERATIONS = 10**12
BATCH_ITERATIONS = 10**8  # This is lower because `run_batch` keeps each iteration's figures.
FEWEST_TRACES = 100  # for a leakage test
TRACE_SAMPLES = 500_000
NOISE_UW = 10**9
JOBS = 256
SWEEP_POINTS = 100_000
SWEEP_CHIPS = 1000
SWEEP_CHIP_VALUES = 1_000_000  # Each stored point states every key of its chip.
SWEEP_FILE_BYTES = 256 << 20
VECTOR_STEPS = 100_000
VECTOR_CHANGES = 1_000_000
DEFAULT_MAX_INSTRUCTIONS = 5_000_000
DEFAULT_HOST_INSTRUCTIONS = 1_000_000_000
ELF_FILE_BYTES = 256 << 20
HOST_MEMORY_KB = 65_536  # for each of the two memories
FIRMWARE_OUTPUT_BYTES = 64 << 20  # This holds where the output is kept, and not just printed.
