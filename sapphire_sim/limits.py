"""The most input that is accepted. docs/files.md lists these, and a test keeps it true."""

SOURCE_BYTES = 4 << 20  # a program with all that it includes
SOURCE_LINES = 100_000  # of code, in one file
STATEMENT_CHARACTERS = 4096
EXPANDED_LINES = 200_000
EXPANDED_CHARACTERS = 4 << 20
PROGRAM_WORDS = 32_768  # so that the largest program's disassembly is within the source's limits
DEBUG_INSTRUCTIONS = 16_384
NESTING_DEPTH = 32  # of includes, macros, blocks and brackets
EXPRESSION_DEPTH = 200
CONSTANT_BITS = 256
WORD_FILE_BYTES = 64 << 20
ARRAY_FILE_BYTES = 1 << 20
CDT_FILE_BYTES = 1 << 20
KAT_FILE_BYTES = 256 << 20
CDT_ENTRIES = 64
SAMPLER_WORDS = 1 << 22  # expected for one polynomial; only a large `bitlen` comes near
HOST_OUTPUT_BYTES = 64 << 20  # of SHAKE or random bytes, in one call
CHARGED_ACTIONS = 1 << 48  # in one call
ITERATIONS = 10**12
BATCH_ITERATIONS = 10**8  # for `run_batch`, which keeps the figures of each
JOBS = 256
SWEEP_POINTS = 100_000
SWEEP_FILE_BYTES = 256 << 20
DEFAULT_MAX_INSTRUCTIONS = 5_000_000
