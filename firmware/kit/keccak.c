/* The permutation Keccak-f[1600] of FIPS 202, for a chip that has no Keccak core. */
#include <sapphire.h>

#include "kit.h"

#if !SAPPHIRE_HAS_KECCAK

#ifndef __clang__
#pragma GCC optimize("no-schedule-insns") /* Under -O2 it would spill, and take a twelfth longer. */
#endif

enum { LANES = 25, ROUNDS = 24 };

/* Lane (x, y) is number x + 5y, with its low half first, as in the Keccak core. */
typedef struct {
    word low, high;
} lane;

uint32_t sapphire_keccak_state[SAPPHIRE_KECCAK_STATE_WORDS];

/* Algorithm 6 sets only bits 0, 1, 3, 7, 15, 31 and 63 of a round's constant. Each of these is the
 * low half of one, with bit 63 in the place of bit 2. */
static const uint32_t round_constants[ROUNDS] = {
    0x00000001, 0x00008082, 0x0000808e, 0x80008004, 0x0000808b, 0x80000001,
    0x80008085, 0x0000800d, 0x0000008a, 0x00000088, 0x80008009, 0x8000000a,
    0x8000808b, 0x0000008f, 0x0000808d, 0x00008007, 0x00008006, 0x00000084,
    0x0000800a, 0x8000000e, 0x80008085, 0x00008084, 0x80000001, 0x8000800c,
};

#define INLINE __attribute__((always_inline)) static inline

INLINE lane sum(lane a, lane b) { return (lane){a.low ^ b.low, a.high ^ b.high}; }

INLINE lane rotated(lane a, int by) {
    if (by >= 32)
        a = (lane){a.high, a.low}, by -= 32;
    if (!by)
        return a;
    return (lane){a.low << by | a.high >> (32 - by), a.high << by | a.low >> (32 - by)};
}

/* Volatile accesses stay in order. Otherwise a compiler keeps all fifty words, and spills them. */
#define FROM(x, y) ((lane){from[2 * ((x) + 5 * (y))], from[2 * ((x) + 5 * (y)) + 1]})
#define PARITY(x) sum(sum(sum(sum(FROM(x, 0), FROM(x, 1)), FROM(x, 2)), FROM(x, 3)), FROM(x, 4))

/* Step pi brings lane ((x + 3y) mod 5, x) to (x, y). Theta and rho are done on the way. */
#define MOVED(x, y, by) rotated(sum(FROM(((x) + 3 * (y)) % 5, x), d[((x) + 3 * (y)) % 5]), by)

#define CHI(x, y, a, b, c)                          \
    to[2 * (x + 5 * y)] = a.low ^ (~b.low & c.low); \
    to[2 * (x + 5 * y) + 1] = a.high ^ (~b.high & c.high)

/* Makes plane y of the next state. The five numbers are the offsets of rho, from Table 2. */
#define PLANE(y, by0, by1, by2, by3, by4)                                           \
    do {                                                                            \
        lane b0 = MOVED(0, y, by0), b1 = MOVED(1, y, by1), b2 = MOVED(2, y, by2);   \
        CHI(0, y, b0, b1, b2);                                                      \
        lane b3 = MOVED(3, y, by3);                                                 \
        CHI(1, y, b1, b2, b3);                                                      \
        lane b4 = MOVED(4, y, by4);                                                 \
        CHI(2, y, b2, b3, b4);                                                      \
        CHI(3, y, b3, b4, b0);                                                      \
        CHI(4, y, b4, b0, b1);                                                      \
    } while (0)

/* The rounds go to and fro between the state and a copy, and an even number ends in the state. */
REPLACEABLE void sapphire_permute(void) {
    word other[2 * LANES];
    volatile word *from = sapphire_keccak_state, *to = other;
    for (const uint32_t *constant = round_constants; constant != round_constants + ROUNDS;) {
        lane c0 = PARITY(0), c1 = PARITY(1), c2 = PARITY(2), c3 = PARITY(3), c4 = PARITY(4);
        const lane d[5] = {
            sum(c4, rotated(c1, 1)), sum(c0, rotated(c2, 1)), sum(c1, rotated(c3, 1)),
            sum(c2, rotated(c4, 1)), sum(c3, rotated(c0, 1)),
        };
        PLANE(0, 0, 44, 43, 21, 14);
        PLANE(1, 28, 20, 3, 45, 61);
        PLANE(2, 1, 6, 25, 8, 18);
        PLANE(3, 27, 36, 10, 15, 56);
        PLANE(4, 62, 55, 39, 41, 2);
        uint32_t bits = *constant++;
        to[0] ^= bits & ~4u;
        to[1] ^= bits >> 2 << 31;
        volatile word *next = from;
        from = to, to = next;
    }
}

#endif
