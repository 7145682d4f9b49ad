/* The Sapphire chip as firmware sees it: its addresses, and a driver for the core and for SHA-3.
 *
 * The chip's own map and driver are unpublished. These are the simulator's.
 */
#ifndef SAPPHIRE_H
#define SAPPHIRE_H

/* BEGIN GENERATED */
#define SAPPHIRE_CODE_BASE            0x00010000
#define SAPPHIRE_DATA_BASE            0x10000000
#define SAPPHIRE_CACHE                0x20000000
#define SAPPHIRE_PROGRAM              0x20008000
#define SAPPHIRE_CDT                  0x20008400
#define SAPPHIRE_R0                   0x20008500
#define SAPPHIRE_R1                   0x20008520
#define SAPPHIRE_REG                  0x20008540
#define SAPPHIRE_TMP                  0x20008544
#define SAPPHIRE_C0                   0x20008548
#define SAPPHIRE_C1                   0x2000854c
#define SAPPHIRE_FLAG                 0x20008550
#define SAPPHIRE_START                0x20008600
#define SAPPHIRE_STATUS               0x20008604
#define SAPPHIRE_KECCAK_STATE         0x20008800
#define SAPPHIRE_KECCAK_PERMUTE       0x20008900
#define SAPPHIRE_RANDOM               0x20008a00
#define SAPPHIRE_DMA_SOURCE           0x20008b00
#define SAPPHIRE_DMA_TARGET           0x20008b04
#define SAPPHIRE_DMA_COUNT            0x20008b08
#define SAPPHIRE_CACHE_ENTRIES        8192
#define SAPPHIRE_ENTRY_BITS           24
#define SAPPHIRE_PROGRAM_WORDS        256
#define SAPPHIRE_HAS_KECCAK           1
#define SAPPHIRE_HAS_DMA              0
#define SAPPHIRE_CDT_ENTRIES          64
#define SAPPHIRE_SEED_BYTES           32
#define SAPPHIRE_KECCAK_STATE_WORDS   50
#define SAPPHIRE_CDT_LENGTH_SHIFT     16
#define SAPPHIRE_STATUS_BUSY          1
/* END GENERATED */

#ifndef __ASSEMBLER__

#include <stddef.h>
#include <stdint.h>

/* The bus takes only whole words, as in SAPPHIRE_WORDS(SAPPHIRE_CACHE)[i]. */
#define SAPPHIRE_WORDS(address) ((volatile uint32_t *)(address))

/* The linker keeps a function that is marked so, although main never calls it. */
#define SAPPHIRE_KEEP __attribute__((__used__, __section__(".sapphire_keep")))

/* Moves whole words between the memories, the cache and the Keccak state: by DMA, if there is any.
 * Both addresses are multiples of 4, and the two ranges do not overlap. */
void sapphire_copy_words(volatile void *to, const volatile void *from, size_t count);

/* ---- The core. While it runs, only its status and the random words may be touched. ---- */

/* `sapphire-sim asm PROG -o prog.h` writes one of these. */
typedef struct {
    const uint32_t *words;
    const uint32_t *cdt;
    uint16_t word_count;
    uint16_t cdt_count;
} sapphire_program;

/* Puts a program and its CDT in the core. The cache and the registers are kept. */
void sapphire_load(const sapphire_program *program);
/* Starts the loaded program, and returns while it runs. */
void sapphire_start(void);
/* Starts the loaded program, and sleeps until it ends. */
void sapphire_run(void);

static __inline__ int sapphire_busy(void) {
    return (*SAPPHIRE_WORDS(SAPPHIRE_STATUS) & SAPPHIRE_STATUS_BUSY) != 0;
}

/* Sleeps until the core ends. Nothing else can wake the processor. */
static __inline__ void sapphire_wait(void) { __asm__ volatile("wfi" ::: "memory"); }

/* A slot is counted in polynomials of n coefficients, which should be below q. */
void sapphire_write_poly(unsigned slot, const uint32_t *coefficients, size_t n);
void sapphire_read_poly(unsigned slot, uint32_t *coefficients, size_t n);
void sapphire_write_poly16(unsigned slot, const uint16_t *coefficients, size_t n);
void sapphire_read_poly16(unsigned slot, uint16_t *coefficients, size_t n);

/* `seed` is SAPPHIRE_R0 or SAPPHIRE_R1. */
void sapphire_write_seed(uintptr_t seed, const uint8_t bytes[SAPPHIRE_SEED_BYTES]);
void sapphire_read_seed(uintptr_t seed, uint8_t bytes[SAPPHIRE_SEED_BYTES]);

/* `scalar` is SAPPHIRE_REG, SAPPHIRE_TMP, SAPPHIRE_C0, SAPPHIRE_C1 or SAPPHIRE_FLAG. */
static __inline__ void sapphire_write_register(uintptr_t scalar, int32_t value) {
    *SAPPHIRE_WORDS(scalar) = (uint32_t)value;
}

static __inline__ int32_t sapphire_read_register(uintptr_t scalar) {
    return (int32_t)*SAPPHIRE_WORDS(scalar);
}

/* ---- SHA-3 and SHAKE. Bytes move fastest from and to addresses that are multiples of 4. ---- */

void sapphire_sha3_256(uint8_t digest[32], const void *data, size_t length);
void sapphire_sha3_512(uint8_t digest[64], const void *data, size_t length);
void sapphire_shake128(void *output, size_t output_length, const void *data, size_t length);
void sapphire_shake256(void *output, size_t output_length, const void *data, size_t length);

/* The bare state and its permutation. Without a Keccak core, they are in memory and in software. */
#if SAPPHIRE_HAS_KECCAK
#define sapphire_keccak_words SAPPHIRE_WORDS(SAPPHIRE_KECCAK_STATE)
#define sapphire_permute() ((void)(*SAPPHIRE_WORDS(SAPPHIRE_KECCAK_PERMUTE) = 0))
#else
extern uint32_t sapphire_keccak_state[SAPPHIRE_KECCAK_STATE_WORDS];
#define sapphire_keccak_words SAPPHIRE_WORDS(sapphire_keccak_state)
void sapphire_permute(void);
#endif

/* A hash in progress. There is one state, and so one hash at a time. */
typedef struct {
    uint32_t rate;     /* These are the bytes in a block. */
    uint32_t position; /* So many bytes of the block are used. */
    uint32_t suffix;   /* The padding starts with these bits. They are 0 once output has begun. */
} sapphire_sponge;

/* `bits` is 224, 256, 384 or 512 for SHA-3, and 128 or 256 for SHAKE. */
void sapphire_sha3_init(sapphire_sponge *sponge, unsigned bits);
void sapphire_shake_init(sapphire_sponge *sponge, unsigned bits);
void sapphire_absorb(sapphire_sponge *sponge, const void *data, size_t length);
/* Gives the next bytes of output. The first call ends the message. */
void sapphire_squeeze(sapphire_sponge *sponge, void *output, size_t length);

/* These keep a hash safe from another, or from a program that samples or hashes. */
void sapphire_save_keccak(uint32_t state[SAPPHIRE_KECCAK_STATE_WORDS]);
void sapphire_restore_keccak(const uint32_t state[SAPPHIRE_KECCAK_STATE_WORDS]);

/* ---- Random bytes, which follow from the simulator's seed, and the counters. ---- */

void sapphire_random_bytes(void *output, size_t length);

/* The cycles of the whole chip since reset. They include the time asleep. */
uint64_t sapphire_cycles(void);
/* The processor's instructions since reset. */
uint64_t sapphire_instructions(void);

/* ---- Declarations for the constant-time check. ----
 *
 * Each is one instruction that writes x0, from those that RISC-V leaves for custom hints. It takes
 * a cycle and changes nothing, so the firmware that is checked is the firmware that runs.
 */

static __inline__ void sapphire_mark_secret(const volatile void *bytes, size_t length) {
    __asm__ volatile("sltu zero, %0, %1" : : "r"(bytes), "r"(length) : "memory");
}

static __inline__ void sapphire_mark_public(const volatile void *bytes, size_t length) {
    __asm__ volatile("slt zero, %0, %1" : : "r"(bytes), "r"(length) : "memory");
}

/* Gives the value back, and says that it may be known although it depends on a secret. */
__attribute__((__always_inline__)) static __inline__ uint32_t sapphire_public(uint32_t value) {
    __asm__ volatile("slti zero, %0, 0" : "+r"(value));
    return value;
}

#endif
#endif
