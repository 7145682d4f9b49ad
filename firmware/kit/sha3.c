/* The sponge of FIPS 202, on the bare state and its permutation. */
#include <sapphire.h>

#include "kit.h"

#define STATE sapphire_keccak_words
#define STATE_BYTES (4 * SAPPHIRE_KECCAK_STATE_WORDS)
#define SHA3_SUFFIX 0x06
#define SHAKE_SUFFIX 0x1f

#define XOR_BYTE(position, byte) (STATE[(position) / 4] ^= (uint32_t)(byte) << (position) % 4 * 8)

static void begin(sapphire_sponge *sponge, unsigned bits, uint32_t suffix) {
    sponge->rate = STATE_BYTES - bits / 4;
    sponge->position = 0;
    sponge->suffix = suffix;
#pragma GCC unroll 50
    for (int i = 0; i < SAPPHIRE_KECCAK_STATE_WORDS; i++)
        STATE[i] = 0;
}

REPLACEABLE void sapphire_sha3_init(sapphire_sponge *sponge, unsigned bits) {
    begin(sponge, bits, SHA3_SUFFIX);
}

REPLACEABLE void sapphire_shake_init(sapphire_sponge *sponge, unsigned bits) {
    begin(sponge, bits, SHAKE_SUFFIX);
}

#define XOR_WORD(i) to[i] ^= ((const word *)from)[i]

REPLACEABLE void sapphire_absorb(sapphire_sponge *sponge, const void *data, size_t length) {
    const uint8_t *from = data;
    uint32_t position = sponge->position, rate = sponge->rate;
    while (length) {
        size_t step = rate - position < length ? rate - position : length;
        if (position % 4 || step < 4) {
            XOR_BYTE(position, *from++);
            step = 1;
        } else {
            volatile uint32_t *to = STATE + position / 4;
            const uint8_t *end = from + (step &= ~3u);
            if (IS_ALIGNED(from)) {
                const uint8_t *last = from + (step & ~31u);
                for (; from != last; from += 32, to += 8) {
                    EIGHT_TIMES(XOR_WORD);
                }
                for (; from != end; from += 4, to++)
                    XOR_WORD(0);
            }
            for (; from != end; from += 4)
                *to++ ^= from[0] | from[1] << 8 | from[2] << 16 | (uint32_t)from[3] << 24;
        }
        length -= step;
        if ((position += step) == rate) {
            sapphire_permute();
            position = 0;
        }
    }
    sponge->position = position;
}

#define TAKE_WORD(i) ((word *)to)[i] = from[i]

REPLACEABLE void sapphire_squeeze(sapphire_sponge *sponge, void *output, size_t length) {
    uint8_t *to = output;
    uint32_t position = sponge->position, rate = sponge->rate;
    if (sponge->suffix) {
        XOR_BYTE(position, sponge->suffix);
        STATE[rate / 4 - 1] ^= 0x80000000;
        sponge->suffix = 0;
        position = rate;
    }
    while (length) {
        if (position == rate) {
            sapphire_permute();
            position = 0;
        }
        const volatile uint32_t *from = STATE + position / 4;
        size_t step = rate - position < length ? rate - position : length;
        if (position % 4 || step < 4) {
            *to++ = *from >> position % 4 * 8;
            step = 1;
        } else {
            const uint8_t *end = to + (step &= ~3u);
            if (SAPPHIRE_HAS_DMA && IS_ALIGNED(to)) {
                sapphire_copy_words(to, from, step / 4);
                to += step;
            } else if (IS_ALIGNED(to)) {
                const uint8_t *last = to + (step & ~31u);
                for (; to != last; to += 32, from += 8) {
                    EIGHT_TIMES(TAKE_WORD);
                }
                for (; to != end; to += 4, from++)
                    TAKE_WORD(0);
            }
            for (; to != end; to += 4) {
                uint32_t value = *from++;
                to[0] = value, to[1] = value >> 8, to[2] = value >> 16, to[3] = value >> 24;
            }
        }
        length -= step;
        position += step;
    }
    sponge->position = position;
}

static void hash(void *output, size_t output_length, const void *data, size_t length,
                 unsigned bits, uint32_t suffix) {
    sapphire_sponge sponge;
    begin(&sponge, bits, suffix);
    sapphire_absorb(&sponge, data, length);
    sapphire_squeeze(&sponge, output, output_length);
}

REPLACEABLE void sapphire_sha3_256(uint8_t digest[32], const void *data, size_t length) {
    hash(digest, 32, data, length, 256, SHA3_SUFFIX);
}

REPLACEABLE void sapphire_sha3_512(uint8_t digest[64], const void *data, size_t length) {
    hash(digest, 64, data, length, 512, SHA3_SUFFIX);
}

REPLACEABLE void sapphire_shake128(void *output, size_t count, const void *data, size_t length) {
    hash(output, count, data, length, 128, SHAKE_SUFFIX);
}

REPLACEABLE void sapphire_shake256(void *output, size_t count, const void *data, size_t length) {
    hash(output, count, data, length, 256, SHAKE_SUFFIX);
}

REPLACEABLE void sapphire_save_keccak(uint32_t state[SAPPHIRE_KECCAK_STATE_WORDS]) {
    sapphire_copy_words(state, STATE, SAPPHIRE_KECCAK_STATE_WORDS);
}

REPLACEABLE void sapphire_restore_keccak(const uint32_t state[SAPPHIRE_KECCAK_STATE_WORDS]) {
    sapphire_copy_words(STATE, state, SAPPHIRE_KECCAK_STATE_WORDS);
}
