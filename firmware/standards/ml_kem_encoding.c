/* Section 4.2.1 of FIPS 203: compression, and polynomials as bytes. Nothing here divides. */
#include "ml_kem_parts.h"

/* Gives x / q modulo 1, in units of 2^-32. 2^32 / q ends in .41, which only 11 bits can tell. */
INLINE uint32_t over_q(uint32_t x, int d) {
    return x * (uint32_t)((1ull << 32) / Q) + (d > 10 ? x / 2 : 0);
}

/* With this added to x / q, the top d bits are Compress(x), and x need not have been reduced. The
 * last term takes the error of `over_q` away at x = q / 2. Tests try every x. */
INLINE uint32_t rounding(int d) { return (1u << (31 - d)) + (d > 10 ? -154 : 678); }

INLINE uint32_t decompressed(uint32_t y, int d) { return (y * Q + (1 << (d - 1))) >> d; }

/* Coefficient i of a polynomial that lies as two halves. */
#define AT(halves, i) (halves)[(i) / 2 + (i) % 2 * HALF]

void copy_half(volatile word *to, const volatile word *from) {
#if SAPPHIRE_HAS_DMA
    copy_words(to, from, HALF);
#else
    copy_words(to, from, HALF / 2);
    copy_words(to + HALF / 2, from + HALF / 2, HALF / 2);
#endif
}

#if !ML_KEM_CORE_HOLDS_PAIRS
void write_pairs(int j, const word *pairs) {
    volatile word *even = ENTRY(PAIRS, j), *odd = ENTRY(ODDS, j);
    for (const word *end = pairs + HALF; pairs != end;) {
        UNROLLED (int i = 0; i < 16; i++) {
            uint32_t both = *pairs++;
            *even++ = low_bits(both, 12);
            *odd++ = low_bits(both >> 12, 12);
        }
    }
}
#endif

/* Algorithm 5 with d = 12. */
void encode_12(word *out, const volatile word *even, const volatile word *odd) {
    for (const word *end = out + ENCODED_WORDS(12); out != end;) {
        bit_writer to = {.next = out};
        UNROLLED (int i = 0; i < 16; i++) {
            write_bits(&to, *even++, 12);
            write_bits(&to, *odd++, 12);
        }
        out = to.next;
    }
}

/* Algorithm 6 with d = 12, as pairs. It says whether any coefficient is q or more. */
int decode_12(word pairs[K][HALF], const word *in) {
    uint32_t borrows = 0;
    for (word *pair = pairs[0]; pair != pairs[0] + K * HALF; in += 12) {
        bit_reader from = {.next = in};
        UNROLLED (int i = 0; i < 16; i++) {
            uint32_t both = *pair++ = read_unmasked(&from, 24);
            borrows |= (((Q - 1) << 12 | (Q - 1)) - both) ^ both;
        }
    }
    /* Key generation makes no such key, so the answer tells nothing of a real secret. */
    return sapphire_public((borrows & (1 << 12 | 1 << 24)) != 0);
}

/* Algorithm 6 reduces modulo q, and the core defines no result for what is not reduced. */
void reduce_pairs(word pairs[K][HALF]) {
    for (word *pair = pairs[0]; pair != pairs[0] + K * HALF; pair++)
        for (int place = 0; place < 24; place += 12)
            *pair -= times((Q - 1 - low_bits(*pair >> place, 12)) >> 31, Q << place);
}

/* Adds the noise and any message, and then compresses and encodes. */
INLINE void compress(word *out, const volatile word *halves, const word *noise, const word *m,
                     int d) {
    for (const word *end = noise + NOISE_WORDS; noise != end; halves += 16) {
        bit_writer to = {.next = out};
        uint32_t bits = m ? *m++ : 0, samples = 0;
        UNROLLED (int i = 0; i < 32; i++) {
            if (i % 8 == 0)
                samples = centred_binomials(*noise++, ETA2);
            uint32_t x = AT(halves, i) + low_bits(samples >> 4 * (i % 8), 4);
            if (m)
                x += times(bits >> i & 1, decompressed(1, 1));
            write_bits(&to, (over_q(x, d) + (rounding(d) - over_q(ETA2, d))) >> (32 - d), d);
        }
        out = to.next;
    }
}

void compress_u(word *out, const volatile word *halves, const word *noise) {
    compress(out, halves, noise, 0, DU);
}

__attribute__((nonnull))
void compress_v(word *out, const volatile word *halves, const word *noise, const word *m) {
    compress(out, halves, noise, m, DV);
}

void decompress_u(volatile word *even, volatile word *odd, const word *in) {
    for (const word *end = in + ENCODED_WORDS(DU); in != end; in += DU) {
        bit_reader from = {.next = in};
        UNROLLED (int i = 0; i < 16; i++) {
            *even++ = decompressed(read_bits(&from, DU), DU);
            *odd++ = decompressed(read_bits(&from, DU), DU);
        }
    }
}

/* Gives v / q, ready to round, since the host has time for that now. */
void decompress_v(word v[N], const word *in) {
    for (const word *end = in + ENCODED_WORDS(DV); in != end; in += DV) {
        bit_reader from = {.next = in};
        UNROLLED (int i = 0; i < 32; i++)
            *v++ = over_q(decompressed(read_bits(&from, DV), DV), 1) + rounding(1);
    }
}

/* Lines 6 and 7 of Algorithm 15, where the halves hold the product of s and u. */
void decode_message(word *m, const word v[N], const volatile word *halves) {
    for (const word *end = m + SEED_WORDS; m != end; v += 32, halves += 16) {
        bit_writer to = {.next = m};
        UNROLLED (int i = 0; i < 32; i++)
            write_bits(&to, (v[i] - over_q(AT(halves, i), 1)) >> 31, 1);
        m = to.next;
    }
}
