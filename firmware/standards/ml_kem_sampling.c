/* Section 4.2.2 of FIPS 203: the matrix and the noise. */
#include "ml_kem_parts.h"

/* Three blocks are enough for all but one entry in 120. */
enum { SQUEEZED_WORDS = 3 * SHAKE128_WORDS };

/* Gives candidate i of the eight in three words, at its place in a pair but not yet masked. */
INLINE uint32_t candidate(const uint32_t words[3], int i, int place) {
    int first = 12 * i / 32, shift = 12 * i % 32 - place;
    uint32_t bits = shift < 0 ? words[first] << -shift : words[first] >> shift;
    return shift + place > 20 ? bits | words[first + 1] << (32 - shift) : bits;
}

/* The place in the code tells which half of a pair is wanted, so no variable has to. */
#define EVEN_STEP(i, next)                                             \
    even_##i : __attribute__((unused));                                \
    if (SELDOM((even = candidate(words, i, 0) & even_mask) >= even_q)) \
        goto even_##next
#define ODD_STEP(i, next)                                            \
    odd_##i : __attribute__((unused));                               \
    if (SELDOM((odd = candidate(words, i, 12) & odd_mask) >= odd_q)) \
        goto odd_##next;                                             \
    pairs++;                                                         \
    OPAQUE(pairs);                                                   \
    pairs[-1] = even | odd
#define NEXT_WORDS(label)                     \
    label:                                    \
    if (pairs >= full)                        \
        return 1;                             \
    if (SELDOM(stream == end)) {              \
        if (stream != STATE + SHAKE128_WORDS) \
            return 0;                         \
        permute();                            \
        stream = STATE;                       \
    }                                         \
    stream += 3;                              \
    OPAQUE(stream);                           \
    words[0] = stream[-3], words[1] = stream[-2], words[2] = stream[-1]

/* Algorithm 7. It may write three pairs too many. If the stream is the Keccak state, it squeezes
 * as it needs. Otherwise it gives 0 if the stream ends too soon. */
static int sample_ntt(volatile word *pairs, const volatile word *stream, int length) {
    const volatile word *const full = pairs + HALF, *const end = stream + length;
    uint32_t even_mask = 0xfff, even_q = Q, odd_mask = 0xfff << 12, odd_q = Q << 12;
    OPAQUE(even_mask); OPAQUE(even_q); OPAQUE(odd_mask); OPAQUE(odd_q);
    uint32_t words[3], even, odd;
    for (;;) {
        NEXT_WORDS(even_8);
        EVEN_STEP(0, 1); ODD_STEP(1, 2); EVEN_STEP(2, 3); ODD_STEP(3, 4);
        EVEN_STEP(4, 5); ODD_STEP(5, 6); EVEN_STEP(6, 7); ODD_STEP(7, 8);
    }
    for (;;) {
        NEXT_WORDS(odd_8);
        ODD_STEP(0, 1); EVEN_STEP(1, 2); ODD_STEP(2, 3); EVEN_STEP(3, 4);
        ODD_STEP(4, 5); EVEN_STEP(5, 6); ODD_STEP(6, 7); EVEN_STEP(7, 8);
    }
}

static void start_entry(const matrix *a, int entry) {
    /* The multiplication divides by K, in far fewer than a division's 38 cycles. */
    int i = entry * (255 / K + 1) >> 8, j = entry - K * i;
    start_matrix_entry(a->rho, a->is_transposed ? j : i, a->is_transposed ? i : j);
}

void squeeze_ahead(matrix *a, int entries) {
    for (; entries > 0 && a->squeezed < K * K; entries--) {
        start_entry(a, a->squeezed);
        word *bytes = a->buffers[++a->squeezed], *end = bytes + SQUEEZED_WORDS;
        for (;; permute()) {
            copy_words(bytes, STATE, SHAKE128_WORDS);
            if ((bytes += SHAKE128_WORDS) == end)
                break;
        }
    }
}

void parse_ahead(matrix *a) {
    for (int e = a->parsed; e < a->squeezed; e++)
        a->whole |= sample_ntt(a->buffers[e], a->buffers[e + 1], SQUEEZED_WORDS) << e;
    a->parsed = a->squeezed;
}

/* Puts a row in the cache. An entry that is not ready goes there straight from Keccak. */
void write_row(matrix *a, int i) {
    for (int j = 0, e = K * i; j < K; j++, e++) {
        if (a->whole >> e & 1) {
            write_pairs(j, a->buffers[e]);
        } else {
            start_entry(a, e);
#if ML_KEM_CORE_HOLDS_PAIRS
            sample_ntt(ENTRY(PAIRS, j), STATE, SHAKE128_WORDS);
#else
            sample_ntt(a->buffers[e], STATE, SHAKE128_WORDS);
            write_pairs(j, a->buffers[e]);
#endif
        }
    }
    if (a->squeezed < K * (i + 1))
        a->squeezed = a->parsed = K * (i + 1);
}

static void start_prf(const word *seed, uint32_t nonce) {
    hash_block(SHAKE256_WORDS, seed, SEED_WORDS, nonce | SHAKE_SUFFIX << 8);
}

/* Algorithm 8 for eta1, as pairs that the core splits. */
void write_noise(volatile word *pairs, const word *seed, uint32_t nonce) {
    enum { WORDS = ENCODED_WORDS(2 * ETA1), PAIR_BITS = 4 * ETA1, AT_ONCE = 32 / PAIR_BITS };
    const volatile word *stream = STATE;
    word two_blocks[WORDS];
    start_prf(seed, nonce);
    if (WORDS > (int)SHAKE256_WORDS) {
        copy_words(two_blocks, STATE, SHAKE256_WORDS);
        permute();
        copy_words(two_blocks + SHAKE256_WORDS, STATE, WORDS - SHAKE256_WORDS);
        stream = two_blocks;
    }
    for (const volatile word *full = pairs + HALF; pairs != full;) {
        bit_reader from = {.next = stream};
        UNROLLED (int i = 0; i < 8; i++) {
            uint32_t samples = centred_binomials(read_unmasked(&from, AT_ONCE * PAIR_BITS), ETA1);
            UNROLLED (int j = 0; j < AT_ONCE; j++)
                *pairs++ = low_bits(samples >> j * PAIR_BITS, PAIR_BITS);
        }
        stream = from.next;
    }
}

/* Noise of eta2 never enters the core. The host samples it from these bits as it compresses. */
void squeeze_noise(word bits[NOISE_WORDS], const word *seed, uint32_t nonce) {
    start_prf(seed, nonce);
    copy_words(bits, STATE, NOISE_WORDS);
}
