//! One program for each of the boards besides `virtual-m4`. Every core puts 1, 2, 3 and so on into a
//! ring of its own, over whatever is there, and resets the board when it reaches a limit.

use tussock_board_spec::Board;
use tussock_wire::rtt::ID;

use super::bytes_of;

const BLOCK: u32 = 0x200;
const THUMB_CODE: u32 = 0x100;
const THUMB_SECOND_CORE: u32 = THUMB_CODE + 0x1e;
const THUMB_SECOND_VECTORS: u32 = 0x280;
const RISCV_LIMIT: u32 = 0x180;

/// Nine instructions for each number. Its constants follow it.
#[rustfmt::skip]
const THUMB: &[u16] = &[
    0x4813, // 00: ldr r0, [pc, #0x4c] (the block in flash)
    0x4c14, // 02: ldr r4, [pc, #0x50] (RAM)
    0x2260, // 04: movs r2, #0x60
    0x3a04, // 06: subs r2, #0x4
    0x5881, // 08: ldr r1, [r0, r2]
    0x50a1, // 0a: str r1, [r4, r2]
    0xd1fb, // 0c: bne 0x6
    0x4812, // 0e: ldr r0, [pc, #0x48] (what starts the second core)
    0x2800, // 10: cmp r0, #0x0
    0xd002, // 12: beq 0x1a
    0x4911, // 14: ldr r1, [pc, #0x44] (its vectors)
    0x6001, // 16: str r1, [r0]
    0x6042, // 18: str r2, [r0, #0x4]
    0x3430, // 1a: adds r4, #0x30
    0xe008, // 1c: b 0x30
    0x4812, // 1e: ldr r0, [pc, #0x48] (the second core starts here)
    0x3804, // 20: subs r0, #0x4
    0x4913, // 22: ldr r1, [pc, #0x4c]
    0x6001, // 24: str r1, [r0] (VTOR)
    0x480e, // 26: ldr r0, [pc, #0x38]
    0x2102, // 28: movs r1, #0x2
    0x6001, // 2a: str r1, [r0] (enables its alarm)
    0x4c09, // 2c: ldr r4, [pc, #0x24]
    0x3448, // 2e: adds r4, #0x48
    0x2100, // 30: movs r1, #0x0
    0x4d0c, // 32: ldr r5, [pc, #0x30] (the limit)
    0x6863, // 34: ldr r3, [r4, #0x4]
    0x3101, // 36: adds r1, #0x1
    0x68e2, // 38: ldr r2, [r4, #0xc]
    0x5099, // 3a: str r1, [r3, r2]
    0x3204, // 3c: adds r2, #0x4
    0x0512, // 3e: lsls r2, r2, #0x14
    0x0d12, // 40: lsrs r2, r2, #0x14
    0x60e2, // 42: str r2, [r4, #0xc]
    0x42a9, // 44: cmp r1, r5
    0xd1f6, // 46: bne 0x36
    0x4807, // 48: ldr r0, [pc, #0x1c] (AIRCR)
    0x4908, // 4a: ldr r1, [pc, #0x20]
    0x6001, // 4c: str r1, [r0]
    0xe7fe, // 4e: b 0x4e
];

/// Nine instructions for each number.
#[rustfmt::skip]
const RISCV: &[u32] = &[
    0x8000_0537, // 00: lui a0, 0x80000
    0x0000_0297, // 04: auipc t0, 0x0
    0x0902_8293, // 08: addi t0, t0, 0x90
    0x3052_9073, // 0c: csrw mtvec, t0
    0x1805_2483, // 10: lw s1, 0x180(a0) (the limit)
    0x8010_0437, // 14: lui s0, 0x80100
    0xf140_22f3, // 18: csrr t0, mhartid
    0x0202_9863, // 1c: bnez t0, 0x4c
    0x0600_0393, // 20: li t2, 0x60
    0xffc3_8393, // 24: addi t2, t2, -0x4
    0x0075_02b3, // 28: add t0, a0, t2
    0x2002_a303, // 2c: lw t1, 0x200(t0)
    0x0074_02b3, // 30: add t0, s0, t2
    0x0062_a023, // 34: sw t1, 0x0(t0)
    0xfe03_96e3, // 38: bnez t2, 0x24
    0x0200_02b7, // 3c: lui t0, 0x2000
    0x0010_0313, // 40: li t1, 0x1
    0x0062_a223, // 44: sw t1, 0x4(t0) (starts the second hart)
    0xfe84_0413, // 48: addi s0, s0, -0x18
    0x0200_0293, // 4c: li t0, 0x20
    0x3042_9073, // 50: csrw mie, t0
    0x3004_6073, // 54: csrsi mstatus, 0x8
    0x0000_0593, // 58: li a1, 0x0
    0x04c4_2683, // 5c: lw a3, 0x4c(s0)
    0x0015_8593, // 60: addi a1, a1, 0x1
    0x0544_2603, // 64: lw a2, 0x54(s0)
    0x00c6_82b3, // 68: add t0, a3, a2
    0x00b2_a023, // 6c: sw a1, 0x0(t0)
    0x0046_0613, // 70: addi a2, a2, 0x4
    0x0146_1613, // 74: slli a2, a2, 0x14
    0x0146_5613, // 78: srli a2, a2, 0x14
    0x04c4_2a23, // 7c: sw a2, 0x54(s0)
    0xfe95_90e3, // 80: bne a1, s1, 0x60
    0x0010_02b7, // 84: lui t0, 0x100
    0x0000_7337, // 88: lui t1, 0x7
    0x7773_0313, // 8c: addi t1, t1, 0x777
    0x0062_a023, // 90: sw t1, 0x0(t0) (resets)
    0x8020_0fb7, // 94: lui t6, 0x80200 (the alarm's handler, like the kernel's)
    0xc010_2f73, // 98: rdtime t5
    0x003f_0f13, // 9c: addi t5, t5, 0x3
    0x14df_1073, // a0: csrw stimecmp, t5
    0x084f_a003, // a4: lw zero, 0x84(t6)
    0x3020_0073, // a8: mret
];

pub fn image(board: &Board, limit: u32) -> Vec<u8> {
    let (origin, ram) = (board.flash.origin, board.ram.origin);
    let mut parts = if board.target.starts_with("riscv") {
        vec![(0, bytes_of(RISCV)), (RISCV_LIMIT, bytes_of(&[limit]))]
    } else {
        let code: Vec<u8> = THUMB.iter().flat_map(|half| half.to_le_bytes()).collect();
        let starter = if board.cores > 1 { 0x5002_1114 } else { 0 };
        let (block, vectors) = (origin + BLOCK, origin + THUMB_SECOND_VECTORS);
        let constants =
            [block, ram, starter, vectors, 0xe000_e100, limit, 0xe000_ed0c, 0x05fa_0004, origin];
        vec![
            (0, bytes_of(&[ram + 0x1000, origin + THUMB_CODE + 1])),
            (THUMB_CODE, [code, bytes_of(&constants)].concat()),
        ]
    };
    let ring = |buffer| bytes_of(&[0, ram + buffer, 4096, 0, 0, 0]);
    parts.push((
        BLOCK,
        [ID.to_vec(), bytes_of(&[3, 0]), ring(0x3000), ring(0x1000), ring(0x2000)].concat(),
    ));
    parts.push((THUMB_SECOND_VECTORS, bytes_of(&[ram + 0x800, origin + THUMB_SECOND_CORE + 1])));
    let mut flash = Vec::new();
    for (address, bytes) in parts {
        flash.resize(address as usize, 0xff);
        flash.extend(bytes);
    }
    flash
}
