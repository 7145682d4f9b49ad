/* Code and constants lie in instruction memory. The stack has what data leaves of data memory. */

MEMORY
{
/* BEGIN GENERATED */
    code (rx) : ORIGIN = 0x00010000, LENGTH = 32K
    data (rw) : ORIGIN = 0x10000000, LENGTH = 64K
/* END GENERATED */
}

ENTRY(_start)

SECTIONS
{
    /* As two sections, lld would make two segments of one page, which qemu cannot map. */
    .text : {
        *(.text .text.*)
        KEEP(*(.sapphire_keep))
        *(.rodata .rodata.* .srodata .srodata.*)
    } > code

    .init_array : ALIGN(4) {
        __init_array_start = .;
        KEEP(*(SORT_BY_INIT_PRIORITY(.init_array.*)))
        KEEP(*(.init_array))
        __init_array_end = .;
    } > data
    .data : {
        *(.data .data.*)
        /* One instruction reaches the small variables, which lie within 2 KB of gp. */
        __global_pointer$ = . + 0x800;
        *(.sdata .sdata.*)
    } > data
    .bss : ALIGN(4) {
        __bss_start = .;
        *(.sbss .sbss.* .bss .bss.* COMMON)
        . = ALIGN(4);
        __bss_end = .;
    } > data

    .sapphire_chip 0 : { KEEP(*(.sapphire_chip)) }

    /DISCARD/ : { *(.eh_frame .eh_frame_hdr .note .note.*) }
}
