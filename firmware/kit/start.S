/* Start-up. The chip's loader has put .data in place, and sp at the top of data memory. */
#include <sapphire.h>

    .cfi_sections .debug_frame
    .section .text.sapphire_start, "ax"
    .weak _start
    .type _start, @function
_start:
    .cfi_startproc
    .cfi_undefined ra           /* A debugger's backtrace ends here. */
    .option push
    .option norelax             /* Otherwise the linker would make this relative to gp itself. */
    la gp, __global_pointer$
    .option pop

    la t0, __bss_start
    la t1, __bss_end
    j 2f
1:  sw zero, 0(t0)
    addi t0, t0, 4
2:  bltu t0, t1, 1b

    la s0, __init_array_start
    la s1, __init_array_end
    j 2f
1:  lw t0, 0(s0)
    addi s0, s0, 4
    jalr ra, t0, 0
2:  bltu s0, s1, 1b

    li a0, 0                    /* There are no arguments, and argv ends at once. */
    la a1, no_arguments
    call main
    call exit
    .cfi_endproc
    .size _start, . - _start

    .section .rodata.sapphire_start, "a"
    .balign 4
no_arguments:
    .word 0

/* This is never loaded. It tells the simulator which chip the file is for. */
    .section .sapphire_chip, ""
    .word SAPPHIRE_CACHE_ENTRIES, SAPPHIRE_PROGRAM_WORDS, SAPPHIRE_HAS_KECCAK, SAPPHIRE_HAS_DMA
