/* The layout of the bootloader. build.rs fills in the names between at signs. */

MEMORY {
  FLASH (rx) : ORIGIN = @ORIGIN@, LENGTH = @BYTES@
}

ENTRY(__tussock_bootloader_reset)

SECTIONS {
  /* Its stack is in the loaded tasks' RAM, so that the kernel's trace outlasts a reset. The three reserved
     vectors lead a probe to the firmware's build ID and to the board's identity, as the kernel's own do. */
  .boot_vectors : {
    LONG(@STACK@) LONG(__tussock_bootloader_reset)
    LONG(__tussock_bootloader_fault) LONG(__tussock_bootloader_fault) LONG(__tussock_bootloader_fault)
    LONG(__tussock_bootloader_fault) LONG(__tussock_bootloader_fault) LONG(0)
    LONG(0x4b535554) LONG(@NOTE@) LONG(@IDENTITY@)
  } > FLASH

  .text : { *(.text .text.*) } > FLASH
  .rodata : ALIGN(4) { *(.rodata .rodata.*) } > FLASH
  .statics : { *(.data .data.* .bss .bss.* COMMON) } > FLASH

  /DISCARD/ : {
    *(.ARM.exidx .ARM.exidx.* .ARM.extab .ARM.extab.* .eh_frame .eh_frame_hdr .gcc_except_table .gcc_except_table.*)
    *(.vectors .note.gnu.build-id .tussock.sites)
  }
}

ASSERT(SIZEOF(.statics) == 0, "the bootloader sets up no statics");
