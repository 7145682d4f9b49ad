/* Section 5 of FIPS 203: K-PKE. The core transforms and multiplies, and the host does the rest.
 *
 * Between `start` and `finish` the core owns the cache and Keccak, and the host works in its own
 * memory. It fills what is left of that time by parsing entries of the matrix.
 */
#include "ml_kem_parts.h"

/* The host parses so many entries in each of these runs of the core. They were found by trial. */
#define BY_SET(for_512, for_768, for_1024) (K == 2 ? for_512 : K == 3 ? for_768 : for_1024)
enum {
    DURING_SECRET = BY_SET(2, 4, 5),
    DURING_KEY_ROW = K,
    DURING_Y = BY_SET(2, 2, 3),
    DURING_V = BY_SET(2, 2, 3),
    DURING_U = BY_SET(0, 1, 1),
    DURING_CIPHERTEXT = K - 2,
    DURING_DECRYPTION = K - 2,
};

static void start(uint32_t routine, matrix *a, int entries) {
    squeeze_ahead(a, entries);
    start_routine(routine);
}

static void finish(matrix *a) {
    parse_ahead(a);
    sapphire_wait();
}

static void write_vector(word pairs[K][HALF]) {
    for (int j = 0; j < K; j++)
        write_pairs(j, pairs[j]);
}

static void copy_encoded(word *to, const word *from) {
    for (int i = 0; i < 4; i++)
        copy_words(to + 24 * i, from + 24 * i, 24);
}

/* Algorithm 13, from line 2. It also puts ek after dk, where Algorithm 16 wants it. */
void pke_keygen(word *ek, word *dk, const word *rho, const word *sigma) {
    enum { ROW = ENCODED_WORDS(12) };
    word *second_ek = dk + VECTOR_WORDS;
    matrix a;
    start_matrix(&a, rho, 0);
    for (int j = 0; j < K; j++)
        write_noise(ENTRY(PAIRS, j), sigma, j); /* s */
    start(ML_KEM_CORE_NOISE_VECTOR, &a, DURING_SECRET);
    copy_words(ek + VECTOR_WORDS, rho, SEED_WORDS);
    copy_words(second_ek + VECTOR_WORDS, rho, SEED_WORDS);
    finish(&a);
    for (int i = 0; i < K; i++) {
        encode_12(dk + i * ROW, ENTRY(EVEN_HAT, i), ENTRY(ODD_HAT, i));
        write_row(&a, i);
        write_noise(SLOT(NOISE), sigma, K + i); /* e */
        start(ML_KEM_CORE_KEY_ROW, &a, DURING_KEY_ROW);
        if (i)
            copy_encoded(second_ek + (i - 1) * ROW, ek + (i - 1) * ROW);
        finish(&a);
        encode_12(ek + i * ROW, SLOT(SUM), SLOT(SUM) + HALF); /* t */
    }
    copy_encoded(second_ek + (K - 1) * ROW, ek + (K - 1) * ROW);
}

/* Algorithm 14. It gives 0 if it checks the key's modulus and that fails, and otherwise 1. */
int pke_encrypt(word *c, matrix *a, const word *ek, const word *m, const word *r, int checks_key) {
    union {
        word t[K][HALF];
        word product[N]; /* The host compresses one row from here while the core makes the next. */
    } held;
    word noise[NOISE_WORDS];
    for (int j = 0; j < K; j++)
        write_noise(ENTRY(PAIRS, j), r, j); /* y */
    start(ML_KEM_CORE_NOISE_VECTOR, a, DURING_Y);
    int is_unreduced = decode_12(held.t, ek);
    finish(a);
    if (is_unreduced) {
        if (checks_key)
            return 0;
        reduce_pairs(held.t);
    }

    /* v comes first, since it needs nothing of the matrix. */
    write_vector(held.t);
    start(ML_KEM_CORE_PLAIN_ROW, a, DURING_V);
    finish(a);
    for (int i = 0; i < K; i++) {
        copy_half(held.product, SLOT(PRODUCT));
        copy_half(held.product + HALF, SLOT(PRODUCT) + HALF);
        squeeze_noise(noise, r, i ? K + i - 1 : 2 * K); /* e1 of the last row, or e2 */
        write_row(a, i);
        start(ML_KEM_CORE_PLAIN_ROW, a, DURING_U);
        if (i)
            compress_u(c + (i - 1) * ENCODED_WORDS(DU), held.product, noise);
        else
            compress_v(c + U_WORDS, held.product, noise, m);
        finish(a);
    }
    squeeze_noise(noise, r, 2 * K - 1);
    compress_u(c + (K - 1) * ENCODED_WORDS(DU), SLOT(PRODUCT), noise);
    return 1;
}

/* Algorithm 15. It does not need the matrix, but has time to parse some of it for re-encryption. */
void pke_decrypt(word *m, matrix *a, const word *dk, const word *c) {
    union {
        word s[K][HALF];
        word v[N];
    } held;
    for (int j = 0; j < K; j++)
        decompress_u(ENTRY(EVEN, j), ENTRY(ODD, j), c + j * ENCODED_WORDS(DU));
    start(ML_KEM_CORE_PLAIN_VECTOR, a, DURING_CIPHERTEXT);
    if (decode_12(held.s, dk))
        reduce_pairs(held.s);
    finish(a);
    write_vector(held.s);
    start(ML_KEM_CORE_PLAIN_ROW, a, DURING_DECRYPTION);
    decompress_v(held.v, c + U_WORDS);
    finish(a);
    decode_message(m, held.v, SLOT(PRODUCT));
}
