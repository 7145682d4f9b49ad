/* What the kit's own sources share. */
#ifndef SAPPHIRE_KIT_H
#define SAPPHIRE_KIT_H

#include <stddef.h>
#include <stdint.h>

/* Firmware may bring its own function of this name, which the linker then takes instead. */
#define REPLACEABLE __attribute__((weak))

/* A word that may lie in an object of any type. */
typedef uint32_t __attribute__((may_alias)) word;

#define IS_ALIGNED(address) (((uintptr_t)(address) & 3) == 0)

/* Compilers unroll nothing under -Os, where a loop's own steps would double a transfer's cost. */
#define EIGHT_TIMES(step) step(0); step(1); step(2); step(3); step(4); step(5); step(6); step(7)

#endif
