/* The layout of every firmware. build.rs puts the board's memory before it and fills in the names
   between at signs. */

INCLUDE defmt.x

ENTRY(__tussock_reset)
PROVIDE(_critical_section_1_0_acquire = __tussock_enter_critical_section);
PROVIDE(_critical_section_1_0_release = __tussock_leave_critical_section);

SECTIONS {
  .vectors : {
    KEEP(*(.vectors))
    __tussock_vectors = .;
    @VECTORS@
  } > VECTORS

  .note.gnu.build-id : {
    __tussock_build_id_note = .;
    KEEP(*(.note.gnu.build-id))
  } > VECTORS

  .text : {
    __tussock_text_start = .;
    *(.text.rust.*)
    __tussock_text_end = .;
    *(.text .text.*)
  } > FLASH

  .rodata : ALIGN(4) {
    __tussock_handlers_start = .;
    KEEP(*(.tussock.handlers))
    __tussock_handlers_end = .;
    *(.rodata .rodata.* .srodata .srodata.*)
  } > FLASH

  .tussock.sites : ALIGN(4) {
    __tussock_sites_start = .;
    *(.tussock.sites)
    __tussock_sites_end = .;
  } > FLASH

  /* The handlers' stacks come first, so that unchecked code that overruns one faults and corrupts
     nothing. The kernel's part holds the boot, the switch handler or a driver. A fatal exception that
     finds too little left starts again from the top. */
  .handler_stack (NOLOAD) : ALIGN(16) {
    __tussock_fatal_stack_floor = . + __tussock_slack;
    . += __tussock_slack + @ENTRY_BYTES@ + @HANDLER_BYTES@;
    . = ALIGN(16);
    __tussock_handler_stack_top = .;
    . += @OTHER_CORES@ * 2 * __tussock_slack;
    . = ALIGN(16);
    __tussock_second_stack_top = .;
  } > RAM

  /* The trace, and what the kernel remembers through a reset. */
  .noinit (NOLOAD) : ALIGN(4) {
    *(.noinit .noinit.* .uninit .uninit.*)
  } > RAM

  /* The copy of persistent data that is kept in flash. Only a firmware that may use that has one. */
  .store_copy (NOLOAD) : {
    *(.store_copy)
  } > RAM

  .data : ALIGN(4) {
    __tussock_data_start = .;
    *(.data .data.* .sdata .sdata.*)
    . = ALIGN(4);
    __tussock_data_end = .;
  } > RAM AT > FLASH
  __tussock_data_image = LOADADDR(.data);

  .bss (NOLOAD) : ALIGN(4) {
    __tussock_bss_start = .;
    *(.bss .bss.* .sbss .sbss.* COMMON)
    . = ALIGN(4);
    __tussock_bss_end = .;
  } > RAM

  /* The heap is all that is left. Its first part is what the stacks of `main` and the manifest's tasks
     will take, so that a plan that cannot work fails here and says by how much. */
  .task_stacks (NOLOAD) : ALIGN(16) {
    __tussock_heap_start = .;
    . += __tussock_planned_bytes + __tussock_planned_tasks * __tussock_slack;
  } > RAM
  __tussock_heap_end = ORIGIN(RAM) + LENGTH(RAM);

  /DISCARD/ : {
    *(.ARM.exidx .ARM.exidx.* .ARM.extab .ARM.extab.* .eh_frame .eh_frame_hdr .gcc_except_table .gcc_except_table.*)
    *(.vector_table .vector_table.*)
  }
}

ASSERT(!DEFINED(__tussock_unwind) || __tussock_sites_end > __tussock_sites_start, "the unwind table is empty");
ASSERT(SIZEOF(.store_copy) == 0 || LOADADDR(.data) + SIZEOF(.data) <= __tussock_store_origin,
  "the firmware reaches into the flash that keeps persistent data: make it smaller");
