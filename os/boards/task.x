/* The layout of a loaded task. Its two addresses stand for wherever a board puts it. */

MEMORY {
  FLASH (rx) : ORIGIN = 0x10000000, LENGTH = 16M
  RAM (rw) : ORIGIN = 0x20000000, LENGTH = 16M
}

ENTRY(__tussock_start_task)
PROVIDE(_critical_section_1_0_acquire = __tussock_critical_section);
PROVIDE(_critical_section_1_0_release = __tussock_critical_section);

SECTIONS {
  .text : {
    __tussock_text_start = .;
    *(.text.rust.*)
    __tussock_text_end = .;
    *(.text .text.*)
  } > FLASH

  .rodata : ALIGN(4) {
    *(.rodata .rodata.* .srodata .srodata.*)
  } > FLASH

  .tussock.sites : ALIGN(4) {
    __tussock_sites_start = .;
    *(.tussock.sites)
    __tussock_sites_end = .;
  } > FLASH

  .note.gnu.build-id : {
    __tussock_build_id_note = .;
    KEEP(*(.note.gnu.build-id))
  } > FLASH

  .data : ALIGN(4) {
    __tussock_data_start = .;
    *(.data .data.* .sdata .sdata.*)
    . = ALIGN(4);
    __tussock_data_end = .;
  } > RAM AT > FLASH
  __tussock_data_image = ADDR(.note.gnu.build-id) + (LOADADDR(.data) - ADDR(.note.gnu.build-id));

  .bss (NOLOAD) : ALIGN(4) {
    __tussock_bss_start = .;
    *(.bss .bss.* .sbss .sbss.* COMMON .noinit .noinit.* .uninit .uninit.*)
    . = ALIGN(8);
    __tussock_bss_end = .;
  } > RAM

  /DISCARD/ : {
    *(.ARM.exidx .ARM.exidx.* .ARM.extab .ARM.extab.* .eh_frame .eh_frame_hdr .gcc_except_table .gcc_except_table.*)
    *(.vectors .vector_table .vector_table.*)
  }
}
