/* What ML-KEM's files share. Numbers of algorithms are those of FIPS 203. */
#ifndef ML_KEM_PARTS_H
#define ML_KEM_PARTS_H

#include "common.h"
#include "ml_kem.h"
#include "ml_kem_core.h" /* This is made from ml_kem_core.s. */

/* Table 2 */
enum { Q = 3329, K = ML_KEM_CORE_K, ETA1 = ML_KEM_CORE_ETA1, ETA2 = 2 };
enum { DU = K == 4 ? 11 : 10, DV = K == 4 ? 5 : 4 };

/* A polynomial is two halves: its even and its odd coefficients. A pair has one of each. */
enum { HALF = N / 2 };

enum { VECTOR_WORDS = K * ENCODED_WORDS(12), EK_WORDS = VECTOR_WORDS + SEED_WORDS };
enum { U_WORDS = K * ENCODED_WORDS(DU), CIPHERTEXT_WORDS = U_WORDS + ENCODED_WORDS(DV) };
enum { NOISE_WORDS = ENCODED_WORDS(2 * ETA2) };

/* ml_kem_core.s explains these places in the cache. */
#define NUMBERED_SLOT(number) (SAPPHIRE_WORDS(SAPPHIRE_CACHE) + HALF * (number))
#define SLOT(name) NUMBERED_SLOT(ML_KEM_CORE_##name)
#define ENTRY(name, j) NUMBERED_SLOT((ML_KEM_CORE_##name + (j)) ^ ((j) ? 0 : ML_KEM_CORE_ACROSS))

/* Algorithm 8, on all the samples in a word at once. Each is eta too large, in 2 eta bits. */
INLINE uint32_t centred_binomials(uint32_t bits, int eta) {
    const uint32_t ones = eta == 2 ? 0x11111111 : 0x041041; /* The lowest bit of each sample */
    const uint32_t both = ones | ones << eta, field = ones * ((1 << eta) - 1);
    uint32_t sums = bits - (bits >> 1 & both * ((1 << (eta - 1)) - 1));
    if (eta == 3)
        sums -= bits >> 2 & both;
    return (sums & field) + eta * ones - (sums >> eta & field);
}

/* ---- ml_kem_sampling.c ---- */

/* The matrix, or its transpose, in the order of use. The host may not touch Keccak while the core
 * runs. So it squeezes some entries' bytes beforehand, and parses them meanwhile. */
typedef struct {
    const word *rho;
    int is_transposed;
    int squeezed, parsed;
    uint32_t whole;                      /* Bit e is set if entry e is ready in buffer e. */
    word buffers[K * K + 1][HALF + 3];   /* An entry's bytes wait in the buffer after its own. */
} matrix;

INLINE void start_matrix(matrix *a, const word *rho, int is_transposed) {
    a->rho = rho, a->is_transposed = is_transposed;
    a->squeezed = a->parsed = a->whole = 0;
}

void squeeze_ahead(matrix *a, int entries);
void parse_ahead(matrix *a);
void write_row(matrix *a, int i);
void write_noise(volatile word *pairs, const word *seed, uint32_t nonce);
void squeeze_noise(word bits[NOISE_WORDS], const word *seed, uint32_t nonce);

/* ---- ml_kem_encoding.c ---- */

void copy_half(volatile word *to, const volatile word *from);
/* Puts entry j of a row in the cache. */
#if ML_KEM_CORE_HOLDS_PAIRS
#define write_pairs(j, pairs) copy_half(ENTRY(PAIRS, j), pairs)
#else
void write_pairs(int j, const word *pairs);
#endif
void encode_12(word *out, const volatile word *even, const volatile word *odd);
int decode_12(word pairs[K][HALF], const word *in);
void reduce_pairs(word pairs[K][HALF]);
void compress_u(word *out, const volatile word *halves, const word *noise);
void compress_v(word *out, const volatile word *halves, const word *noise, const word *m);
void decompress_u(volatile word *even, volatile word *odd, const word *in);
void decompress_v(word v[N], const word *in);
void decode_message(word *m, const word v[N], const volatile word *halves);

/* ---- ml_kem_pke.c ---- */

void pke_keygen(word *ek, word *dk, const word *rho, const word *sigma);
int pke_encrypt(word *c, matrix *a, const word *ek, const word *m, const word *r, int checks_key);
void pke_decrypt(word *m, matrix *a, const word *dk, const word *c);

#endif
