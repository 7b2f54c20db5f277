//! Thumb code for the tests, so that they need no compiler and no kernel.

/// Copies the control block from 0x200 to the start of RAM, where r4 stays. `blx r5` calls [`PUT`].
#[rustfmt::skip]
pub const START: &[u16] = &[
    0x2001,         // movs r0, #1
    0x0240,         // lsls r0, r0, #9
    0x0504,         // lsls r4, r0, #20
    0xf240, 0x1581, // movw r5, #0x181
    0x2260,         // movs r2, #96
    0x3a04,         // 1: subs r2, #4
    0x5881,         // ldr r1, [r0, r2]
    0x50a1,         // str r1, [r4, r2]
    0xd1fb,         // bne 1b
    0x2100,         // movs r1, #0
];

/// Appends r1 to the log ring, over whatever is there: seven instructions.
#[rustfmt::skip]
pub const PUT: &[u16] = &[
    0x6be2,         // ldr r2, [r4, #60]
    0xf504, 0x5380, // add r3, r4, #0x1000
    0x5099,         // str r1, [r3, r2]
    0x3204,         // adds r2, #4
    0xf3c2, 0x020b, // ubfx r2, r2, #0, #12
    0x63e2,         // str r2, [r4, #60]
    0x4770,         // bx lr
];

/// Puts 1, 2, 3 and so on with interrupts masked, at ten instructions each.
#[rustfmt::skip]
pub const COUNT: &[u16] = &[
    0xb672,         // cpsid i
    0x3101,         // 1: adds r1, #1
    0x47a8,         // blx r5
    0xe7fc,         // b 1b
];

/// Spins for 2^21 instructions, which is 33.6 ms.
#[rustfmt::skip]
pub const DELAY: &[u16] = &[
    0xf44f, 0x1080, // mov r0, #0x100000
    0x3801,         // 1: subs r0, #1
    0xd1fd,         // bne 1b
];

#[rustfmt::skip]
pub const PUT_SEVEN: &[u16] = &[
    0x2107,         // movs r1, #7
    0x47a8,         // blx r5
];

#[rustfmt::skip]
pub const LOCK_UP: &[u16] = &[
    0xb671,         // cpsid f
    0xde00,         // udf #0
];

/// Gives the log ring a size that is an address.
#[rustfmt::skip]
pub const SCRIBBLE: &[u16] = &[
    0x63a4,         // str r4, [r4, #56]
];

#[rustfmt::skip]
pub const RESET: &[u16] = &[
    0xf64e, 0x500c, // movw r0, #0xed0c
    0xf2ce, 0x0000, // movt r0, #0xe000
    0x2104,         // movs r1, #4
    0xf2c0, 0x51fa, // movt r1, #0x05fa
    0x6001,         // str r1, [r0]
];

#[rustfmt::skip]
pub const SLEEP: &[u16] = &[
    0xbf30,         // 1: wfi
    0xe7fd,         // b 1b
];

/// Puts each byte that the first serial port receives.
#[rustfmt::skip]
pub const ECHO: &[u16] = &[
    0xf244, 0x0600, // mov r6, #0x4000
    0xf2c4, 0x0600, // movt r6, #0x4000
    0x2003,         // movs r0, #3
    0x60b0,         // str r0, [r6, #8]
    0x6870,         // 1: ldr r0, [r6, #4]
    0x0780,         // lsls r0, r0, #30
    0xd5fc,         // bpl 1b
    0x6831,         // ldr r1, [r6]
    0x47a8,         // blx r5
    0xe7f9,         // b 1b
];

/// Counts, at four instructions each, until interrupt 6 is pending. Puts that and pin 8's edges.
#[rustfmt::skip]
pub const AWAIT_BUTTON: &[u16] = &[
    0xf24e, 0x2600, // movw r6, #0xe200
    0xf2ce, 0x0600, // movt r6, #0xe000
    0x3101,         // 1: adds r1, #1
    0x6830,         // ldr r0, [r6]
    0x0640,         // lsls r0, r0, #25
    0xd5fb,         // bpl 1b
    0x47a8,         // blx r5
    0xf04f, 0x5004, // mov r0, #0x21000000
    0x6a01,         // ldr r1, [r0, #32]
    0x47a8,         // blx r5
];

/// Puts a word of flash that was not written, then one of RAM.
#[rustfmt::skip]
pub const PUT_FRESH_MEMORY: &[u16] = &[
    0xf44f, 0x2000, // mov r0, #0x80000
    0x6801,         // ldr r1, [r0]
    0x47a8,         // blx r5
    0x6fe1,         // ldr r1, [r4, #124]
    0x47a8,         // blx r5
];

/// Puts FPGAIO's 25 MHz counter each time that it wakes.
#[rustfmt::skip]
pub const TELL_TIME: &[u16] = &[
    0xf248, 0x0618, // movw r6, #0x8018
    0xf2c4, 0x0602, // movt r6, #0x4002
    0xbf30,         // 1: wfi
    0x6831,         // ldr r1, [r6]
    0x47a8,         // blx r5
    0xe7fb,         // b 1b
];
