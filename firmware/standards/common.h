/* What both standards use: words, strings of bits, short hashes, and calls to the core. */
#ifndef STANDARDS_COMMON_H
#define STANDARDS_COMMON_H

#include <sapphire.h>

/* Keys and signatures are strings of bytes, which move four at a time. */
typedef uint32_t __attribute__((may_alias)) word;

enum { N = 256, SEED_WORDS = 8 };

#define ENCODED_WORDS(bits) (N * (bits) / 32) /* in a polynomial */

#define IS_MISALIGNED(addresses) ((addresses) % 4 != 0)

/* A function that is inlined into an unrolled loop has constant shifts, masks and offsets. */
#define INLINE __attribute__((always_inline)) static inline
#ifdef __clang__
#define UNROLLED _Pragma("clang loop unroll(full)") for
#else
#define UNROLLED _Pragma("GCC unroll 256") for /* GCC 12 obeys it only inside braces. */
#endif

#define SELDOM(condition) __builtin_expect(condition, 0)

/* Hides a value from the compiler, which then keeps it in a register and works on it in order. */
#define OPAQUE(variable) __asm__ volatile("" : "+r"(variable))

/* Here `mul` takes one cycle. Compilers would make shifts and sums of a product with a constant,
 * and Clang a branch of a product with one secret bit. */
INLINE uint32_t times(uint32_t value, uint32_t constant) {
    uint32_t product;
    __asm__("mul %0, %1, %2" : "=r"(product) : "r"(value), "r"(constant));
    return product;
}

INLINE uint32_t low_bits(uint32_t value, int width) { return value & ~0u >> (32 - width); }

/* ---- Strings of bits, lowest first. Each group of fields takes a new reader or writer. ---- */

typedef struct {
    const volatile word *next;
    uint32_t held;
    int count;
} bit_reader;

/* Gives the next field, and above it bits that mean nothing. The cache drops all from bit 24. */
INLINE uint32_t read_unmasked(bit_reader *from, int width) {
    uint32_t field = from->count ? from->held >> (32 - from->count) : 0;
    if (from->count < width) {
        from->held = *from->next++;
        field |= from->held << from->count;
        from->count += 32;
    }
    from->count -= width;
    return field;
}

INLINE uint32_t read_bits(bit_reader *from, int width) {
    return low_bits(read_unmasked(from, width), width);
}

typedef struct {
    word *next;
    uint32_t held;
    int count;
} bit_writer;

INLINE void write_bits(bit_writer *to, uint32_t field, int width) {
    to->held |= field << to->count;
    OPAQUE(to->held); /* Otherwise a whole word's fields are computed first, and spill. */
    if ((to->count += width) >= 32) {
        *to->next++ = to->held;
        to->count -= 32;
        to->held = to->count ? field >> (width - to->count) : 0;
    }
}

/* The bus costs what memory does, so either end may be the cache or the Keccak state. A seed is too
 * short to repay a call for DMA. */
INLINE void copy_words(volatile word *to, const volatile word *from, int count) {
    if (SAPPHIRE_HAS_DMA && count > SEED_WORDS) {
        sapphire_copy_words(to, from, count);
        return;
    }
    UNROLLED (int i = 0; i < count; i++)
        to[i] = from[i];
}

/* ---- The Keccak core. The kit's sponge takes long messages, and this takes short ones. ---- */

#define STATE sapphire_keccak_words

enum { SHAKE128_WORDS = 42, SHAKE256_WORDS = 34, SHA3_512_WORDS = 18 }; /* in a block */
enum { SHAKE_SUFFIX = 0x1f, SHA3_SUFFIX = 0x06 };

INLINE void permute(void) { sapphire_permute(); }

/* Hashes whole words and then `last`, which has up to three bytes and the suffix above them.
 * Each word of the state is written once, and the first block of output is left there. */
INLINE void hash_block(int block_words, const word *message, int words, uint32_t last) {
    copy_words(STATE, message, words);
    STATE[words] = last;
    UNROLLED (int i = words + 1; i < SAPPHIRE_KECCAK_STATE_WORDS; i++)
        STATE[i] = i == block_words - 1 ? 0x80000000 : 0;
    permute();
}

/* Starts SHAKE128 of rho and two bytes, which is the stream of one entry of the matrix. */
INLINE void start_matrix_entry(const word *rho, uint32_t row, uint32_t column) {
    hash_block(SHAKE128_WORDS, rho, SEED_WORDS, column | row << 8 | SHAKE_SUFFIX << 16);
}

/* ---- The core has one program, which starts by branching on c0 to one of its routines. ---- */

INLINE void start_routine(uint32_t routine) {
    sapphire_write_register(SAPPHIRE_C0, routine);
    sapphire_start();
}

#endif
