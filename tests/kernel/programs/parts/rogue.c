/* The misdeeds of rogue.rs, in C. */

#include <string.h>
#include <tussock.h>

#define KERNEL_DRIVER 0x80000000u
#define WORD(address) (*(volatile uint32_t *)(address))
#define MISDEED(run, deed, ...)                \
    case run:                                  \
        tussock_info(__VA_ARGS__);             \
        deed;                                  \
        tussock_info("and gets away with it"); \
        break

#ifdef __riscv
#define EITHER(arm, risc_v, operand) __asm__ volatile(risc_v ::"r"(operand) : "memory")
#define CODE 0
#else
#define EITHER(arm, risc_v, operand) __asm__ volatile(arm ::"r"(operand) : "memory")
#define CODE 1
#endif

int main(void) {
    uint32_t run = tussock_restarts(), secrets[2] = {0}, told[2];
    tussock_sleep_ms(run == 9 ? 1100 : 10);
    while (!secrets[0] || !secrets[1]) {
        channel_secrets_recv(told);
        secrets[told[0]] = told[1];
    }
    uintptr_t kernel = secrets[0], victim = secrets[1], code = 0x80000100, peripheral = 0x10000000;
    if (!strcmp(TUSSOCK_BOARD, "virtual-m4")) code = 0x100, peripheral = 0x40004000;
    if (!strcmp(TUSSOCK_BOARD, "virtual-m33-dual")) code = 0x10000100, peripheral = 0x50200000;

    switch (run) {
        MISDEED(0, WORD(kernel) = 0, "writes the kernel's RAM");
        MISDEED(1, (void)WORD(kernel), "reads the kernel's RAM");
        MISDEED(2, WORD(victim) = 0, "writes another task's RAM");
        MISDEED(3, (void)WORD(code), "reads the kernel's code");
        MISDEED(4, WORD((uintptr_t)main & ~3u) = 0, "writes its own code");
        MISDEED(5, WORD(tussock_system_call(5, 3, 0, 0, 0).word[1] - 4) = 0, "writes its grants");
        MISDEED(6, WORD(buffer_board()) = 0, "writes a buffer that it may only read, which holds %u", buffer_board()[0]);
        MISDEED(7, WORD(peripheral) = 0, "writes a peripheral");
        MISDEED(8, ((void (*)(void))(code | CODE))(), "jumps into the kernel");
        MISDEED(9, tussock_system_call(4, 1, 1, kernel, 4), "has the kernel print its own RAM");
        MISDEED(10, tussock_system_call(2, KERNEL_DRIVER, 0x101, victim, 1), "has the kernel receive into another task");
        MISDEED(11, tussock_system_call(99, 0, 0, 0, 0), "makes a call that does not exist");
        MISDEED(12, tussock_led_set(1, true), "lights an LED that is not its own");
        MISDEED(13, EITHER("mov sp, %0\nsvc 2\npush {r0}", "mv sp, %0\nli a4, 2\necall\nsw zero, 0(sp)", kernel & ~7u),
                "makes a call with its stack in the kernel");
        MISDEED(14, EITHER("mov sp, %0\n2: b 2b", "mv sp, %0\n2: j 2b", victim & ~7u),
                "is interrupted with its stack in another task");
        MISDEED(15, tussock_print("\n"), "exhausts its grants");
        MISDEED(16, EITHER("cpsid i\n2: b 2b", "csrci mstatus, 8\n2: j 2b", 0), "masks interrupts and spins");
        MISDEED(17, EITHER("2: b 2b", "2: j 2b", 0), "spins");
    }
    return 0;
}
