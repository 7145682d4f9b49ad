/* The driver for the core, the random number generator and the counters. */
#include <sapphire.h>

#include "kit.h"

static uint32_t lengths; /* This word starts the loaded program. */

#define COPY(i) to[i] = from[i]
#define COPY_ALL(count)                                                   \
    for (const volatile void *end = to + ((count) & ~7u); to != end;) {   \
        EIGHT_TIMES(COPY);                                                \
        to += 8, from += 8;                                               \
    }                                                                     \
    for (const volatile void *end = to + ((count) & 7); to != end;)       \
        *to++ = *from++

REPLACEABLE void sapphire_copy_words(volatile void *target, const volatile void *source,
                                     size_t count) {
#if SAPPHIRE_HAS_DMA
    /* A compiler cannot see that these stores read and write the memory. */
    __asm__ volatile("" ::: "memory");
    *SAPPHIRE_WORDS(SAPPHIRE_DMA_SOURCE) = (uintptr_t)source;
    *SAPPHIRE_WORDS(SAPPHIRE_DMA_TARGET) = (uintptr_t)target;
    *SAPPHIRE_WORDS(SAPPHIRE_DMA_COUNT) = count;
    __asm__ volatile("" ::: "memory");
#else
    volatile word *to = target;
    const volatile word *from = source;
    COPY_ALL(count);
#endif
}

REPLACEABLE void sapphire_load(const sapphire_program *program) {
    sapphire_copy_words(SAPPHIRE_WORDS(SAPPHIRE_PROGRAM), program->words, program->word_count);
    if (program->cdt_count)
        sapphire_copy_words(SAPPHIRE_WORDS(SAPPHIRE_CDT), program->cdt, program->cdt_count);
    lengths = (uint32_t)program->cdt_count << SAPPHIRE_CDT_LENGTH_SHIFT | program->word_count;
}

REPLACEABLE void sapphire_start(void) { *SAPPHIRE_WORDS(SAPPHIRE_START) = lengths; }

REPLACEABLE void sapphire_run(void) {
    *SAPPHIRE_WORDS(SAPPHIRE_START) = lengths;
    sapphire_wait();
}

REPLACEABLE void sapphire_write_poly(unsigned slot, const uint32_t *coefficients, size_t n) {
    sapphire_copy_words(SAPPHIRE_WORDS(SAPPHIRE_CACHE) + slot * n, coefficients, n);
}

REPLACEABLE void sapphire_read_poly(unsigned slot, uint32_t *coefficients, size_t n) {
    sapphire_copy_words(coefficients, SAPPHIRE_WORDS(SAPPHIRE_CACHE) + slot * n, n);
}

REPLACEABLE void sapphire_write_poly16(unsigned slot, const uint16_t *from, size_t n) {
    volatile uint32_t *to = SAPPHIRE_WORDS(SAPPHIRE_CACHE) + slot * n;
    COPY_ALL(n);
}

REPLACEABLE void sapphire_read_poly16(unsigned slot, uint16_t *to, size_t n) {
    const volatile uint32_t *from = SAPPHIRE_WORDS(SAPPHIRE_CACHE) + slot * n;
    COPY_ALL(n);
}

REPLACEABLE void sapphire_write_seed(uintptr_t seed, const uint8_t bytes[SAPPHIRE_SEED_BYTES]) {
    volatile uint32_t *to = SAPPHIRE_WORDS(seed);
    for (const uint8_t *end = bytes + SAPPHIRE_SEED_BYTES; bytes != end; bytes += 4)
        *to++ = (uint32_t)bytes[0] << 24 | bytes[1] << 16 | bytes[2] << 8 | bytes[3];
}

REPLACEABLE void sapphire_read_seed(uintptr_t seed, uint8_t bytes[SAPPHIRE_SEED_BYTES]) {
    const volatile uint32_t *from = SAPPHIRE_WORDS(seed);
    for (const uint8_t *end = bytes + SAPPHIRE_SEED_BYTES; bytes != end; bytes += 4) {
        uint32_t value = *from++;
        bytes[0] = value >> 24, bytes[1] = value >> 16, bytes[2] = value >> 8, bytes[3] = value;
    }
}

REPLACEABLE void sapphire_random_bytes(void *output, size_t length) {
    uint8_t *to = output;
    if (IS_ALIGNED(to))
        for (; length >= 4; length -= 4, to += 4)
            *(word *)to = *SAPPHIRE_WORDS(SAPPHIRE_RANDOM);
    for (uint32_t i = 0, value = 0; i < length; i++, value >>= 8) {
        if (i % 4 == 0)
            value = *SAPPHIRE_WORDS(SAPPHIRE_RANDOM);
        to[i] = value;
    }
}

/* This is csrrs. Some assemblers take rdcycle only with Zicsr, which gets GCC the wrong libgcc. */
#define READ_CSR(number, value) \
    __asm__ volatile(".insn i 0x73, 2, %0, x0, %1" : "=r"(value) : "i"((number) - 0x1000))

/* The low half may carry between the reads, and then they are made again. */
#define RETURN_COUNTER(number)          \
    uint32_t high, low, again;          \
    do {                                \
        READ_CSR(number + 0x80, high);  \
        READ_CSR(number, low);          \
        READ_CSR(number + 0x80, again); \
    } while (high != again);            \
    return (uint64_t)high << 32 | low

REPLACEABLE uint64_t sapphire_cycles(void) { RETURN_COUNTER(0xc00); }

REPLACEABLE uint64_t sapphire_instructions(void) { RETURN_COUNTER(0xc02); }
