/* Far less than the emulated board has, so that the test also proves that the code fits. */
MEMORY {
    FLASH (rx) : ORIGIN = 0x00000000, LENGTH = ${flash_kb}K
    RAM (rw) : ORIGIN = 0x20000000, LENGTH = ${ram_kb}K
}
ENTRY(reset)
SECTIONS {
    .text : { KEEP(*(.vectors)) *(.text*) *(.rodata*) } > FLASH
    .ARM.exidx : { *(.ARM.exidx*) . = ALIGN(4); } > FLASH
    .data : { data_start = .; *(.data*) . = ALIGN(4); data_end = .; } > RAM AT > FLASH
    .bss : { *(.bss*) *(COMMON) . = ALIGN(8); bss_end = .; end = .; } > RAM
    data_image = LOADADDR(.data);
    flash_used = data_image + SIZEOF(.data);
    stack_top = ORIGIN(RAM) + LENGTH(RAM);
}
