/* Sections 7.1 and 7.2 of FIPS 204: polynomials and hints as bytes.
 *
 * A field is a constant minus a coefficient. The core takes the constant away, and not the host.
 */
#include "ml_dsa_parts.h"

void copy_polynomial(volatile word *to, const volatile word *from) {
    enum { STEP = SAPPHIRE_HAS_DMA ? N : N / 4 };
    for (const volatile word *end = to + N; to != end; to += STEP, from += STEP)
        copy_words(to, from, STEP);
}

/* Algorithms 16 and 17. Whatever their width, 32 fields fill whole words. */
INLINE void encode(word *out, const volatile word *fields, int width) {
    for (const volatile word *end = fields + N; fields != end; out += width) {
        bit_writer to = {.next = out};
        UNROLLED (int i = 0; i < 32; i++)
            write_bits(&to, *fields++, width);
    }
}

/* Algorithms 18 and 19 */
INLINE void decode(volatile word *fields, const word *in, int width) {
    for (const volatile word *end = fields + N; fields != end; in += width) {
        bit_reader from = {.next = in};
        UNROLLED (int i = 0; i < 32; i++)
            *fields++ = read_bits(&from, width);
    }
}

void encode_s(word *out, const word *fields) { encode(out, fields, S_BITS); }
void encode_z(word *out, const volatile word *fields) { encode(out, fields, Z_BITS); }
void decode_s(volatile word *fields, const word *in) { decode(fields, in, S_BITS); }
void decode_t0(volatile word *fields, const word *in) { decode(fields, in, T0_BITS); }
void decode_t1(volatile word *fields, const word *in) { decode(fields, in, T1_BITS); }
void decode_z(volatile word *fields, const word *in) { decode(fields, in, Z_BITS); }

/* Puts two entries of s2 in one polynomial. Each lane has eta plus its coefficient. */
void decode_s_pair(volatile word *lanes, const word *first, const word *second) {
    enum { LANE = ML_DSA_SIGNING_CORE_LANE, GROUP = S_BITS == 4 ? 8 : 32 };
    for (const volatile word *end = lanes + N; lanes != end;) {
        bit_reader low = {.next = first}, high = {.next = second};
        UNROLLED (int i = 0; i < GROUP; i++) {
            uint32_t fields = read_bits(&low, S_BITS) | read_bits(&high, S_BITS) << LANE;
            *lanes++ = 2 * ETA * ML_DSA_SIGNING_CORE_BOTH - fields;
        }
        first += GROUP * S_BITS / 32, second += GROUP * S_BITS / 32;
    }
}

/* Algorithm 25 warns that a malformed key can hold fields above 2 eta. Since 2 eta is a field's top
 * bit, such a field has that bit and also a lower one. Eight fields are tried at once. */
int has_small_secrets(const secret_key *sk) {
    const uint32_t ones = S_BITS == 4 ? 0x11111111 : 0x249249, lower = (2 * ETA - 1) * ones;
    uint32_t both = 0;
    for (const word *in = sk->s[0]; in != sk->t0[0]; in += S_BITS) {
        bit_reader from = {.next = in};
        UNROLLED (int i = 0; i < 4; i++) {
            uint32_t fields = read_unmasked(&from, 8 * S_BITS);
            both |= ((fields & lower) + lower) & fields;
        }
    }
    /* Key generation makes no such key, so the answer tells nothing of a real secret. */
    return sapphire_public((both & 2 * ETA * ones) == 0);
}

/* These checks of Algorithm 21 let a signature's hints be written in one way only. */
int is_well_formed(const hints *h) {
    int index = 0;
    for (int i = 0; i < K; i++) {
        if (h->ends[i] < index || h->ends[i] > OMEGA)
            return 0;
        for (int first = index; index < h->ends[i]; index++)
            if (index > first && h->positions[index - 1] >= h->positions[index])
                return 0;
    }
    for (; index < OMEGA; index++)
        if (h->positions[index])
            return 0;
    return 1;
}
