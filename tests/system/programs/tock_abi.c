// Checks each rule of Tock 2's system calls, as one of Tock's own apps. It has no statics, so that it needs no
// loader of its own, and prints a line for each rule.

typedef unsigned u32;
typedef struct { u32 variant, a, b, c; } result;

enum { YIELD, SUBSCRIBE, COMMAND, ALLOW_RW, ALLOW_RO, MEMOP, EXIT, ALLOW_READABLE };
enum { ALARM, CONSOLE, LED, BUTTON, GPIO, DEBUG = 8, ABSENT = 0x90001 };
enum { FAILURE = 0, FAILURE_2 = 2, SUCCESS = 128, SUCCESS_1 = 129, SUCCESS_2 = 130 };
enum { FAIL = 1, BUSY = 2, ALREADY = 3, INVAL = 6, CANCEL = 8, NOMEM = 9, NOSUPPORT = 10, NODEVICE = 11 };

#define STACK_BYTES 2048

#define CALL(class, w, x, y, z) ({ \
    u32 v0 = (u32)(w), v1 = (u32)(x), v2 = (u32)(y), v3 = (u32)(z); \
    register u32 r0 __asm__("r0") = v0, r1 __asm__("r1") = v1, r2 __asm__("r2") = v2, r3 __asm__("r3") = v3; \
    __asm__ volatile("svc %4" : "+r"(r0), "+r"(r1), "+r"(r2), "+r"(r3) : "i"(class) : "memory", "cc", "r12", "lr"); \
    (result){r0, r1, r2, r3}; })

#define FUNCTION static __attribute__((noinline))

FUNCTION result command(u32 driver, u32 number, u32 a, u32 b) { return CALL(COMMAND, driver, number, a, b); }
FUNCTION result subscribe(u32 driver, u32 number, void *function, void *data) { return CALL(SUBSCRIBE, driver, number, function, data); }
FUNCTION result allow_rw(u32 driver, u32 number, const void *at, u32 length) { return CALL(ALLOW_RW, driver, number, at, length); }
FUNCTION result allow_ro(u32 driver, u32 number, const void *at, u32 length) { return CALL(ALLOW_RO, driver, number, at, length); }
FUNCTION result memop(u32 operation, u32 argument) { return CALL(MEMOP, operation, argument, 0, 0); }
FUNCTION result wait_for(u32 driver, u32 number) { return CALL(YIELD, 2, driver, number, 0); }
FUNCTION void wait(void) { CALL(YIELD, 1, 0, 0, 0); }

FUNCTION int poll(void) {
    volatile char flag = 7;
    CALL(YIELD, 0, &flag, 0, 0);
    return flag;
}

FUNCTION int is(result it, u32 variant, u32 a) { return it.variant == variant && it.a == a; }
FUNCTION int gives(result it, const void *a, const void *b) { return is(it, SUCCESS_2, (u32)a) && it.b == (u32)b; }
FUNCTION int refuses(result it, u32 error, const void *b, const void *c) {
    return is(it, FAILURE_2, error) && it.b == (u32)b && it.c == (u32)c;
}

FUNCTION void print(const char *text) {
    u32 length = 0;
    while (text[length]) length++;
    allow_ro(CONSOLE, 1, text, length);
    command(CONSOLE, 1, length, 0);
    wait_for(CONSOLE, 1);
    allow_ro(CONSOLE, 1, 0, 0);
}

FUNCTION void rule(const char *name, int holds) {
    print(holds ? "ok " : "BROKEN ");
    print(name);
    print("\n");
}

FUNCTION void busy(u32 micros) {
    for (u32 start = command(ALARM, 2, 0, 0).a; command(ALARM, 2, 0, 0).a - start < micros;) {}
}

// `variant` counts the calls.
static void note(u32 a, u32 b, u32 c, result *into) { *into = (result){into->variant + 1, a, b, c}; }

FUNCTION void memory(u32 program, u32 ram, u32 ram_bytes, u32 first_break) {
    u32 end = ram + STACK_BYTES, flash = memop(4, 0).a;
    rule("it starts with its RAM and a break inside that", is(memop(2, 0), SUCCESS_1, ram) && is(memop(3, 0), SUCCESS_1, ram + ram_bytes) && first_break - ram >= 32 && first_break - ram < ram_bytes);
    rule("it can read its header", *(const unsigned short *)flash == 2 && program == flash + ((const unsigned short *)flash)[1]);
    rule("memop 5 is the end of its flash", is(memop(5, 0), SUCCESS_1, flash + ((const u32 *)flash)[1]));
    rule("memop 6 is the start of its grants", memop(6, 0).a > end && memop(6, 0).a < ram + ram_bytes);
    rule("memop 7 to 9 give its writeable regions", is(memop(7, 0), SUCCESS_1, 1) && is(memop(8, 0), SUCCESS_1, flash + 256) && is(memop(9, 0), SUCCESS_1, flash + 320) && is(memop(8, 1), FAILURE, FAIL));
    rule("memop 10 and 11 succeed", memop(10, end).variant == SUCCESS && memop(11, end).variant == SUCCESS);
    rule("an unknown memop is not supported", is(memop(12, 0), FAILURE, NOSUPPORT));
    rule("sbrk gives the old break, and goes both ways", is(memop(1, 64), SUCCESS_1, end) && is(memop(1, -32), SUCCESS_1, end + 64));
    rule("the break stays out of the grants and inside its RAM", is(memop(0, ram + ram_bytes), FAILURE, NOMEM) && is(memop(0, ram - 4), FAILURE, NOMEM) && is(memop(1, 0x7fffffff), FAILURE, NOMEM));
    rule("a buffer past the break is invalid", refuses(allow_rw(CONSOLE, 1, (void *)end, 33), INVAL, (void *)end, (void *)33));
    rule("the break stays above an allowed buffer", allow_rw(CONSOLE, 1, (void *)end, 32).variant == SUCCESS_2 && is(memop(0, end), FAILURE, NOMEM));
    allow_rw(CONSOLE, 1, 0, 0);
}

FUNCTION void allows(u32 ram) {
    char one[4], two[4];
    const char *constant = "text";
    rule("the first allow gives zeros", gives(allow_rw(CONSOLE, 0, one, 4), 0, 0));
    rule("an allow gives the buffer before", gives(allow_rw(CONSOLE, 0, two, 3), one, (void *)4));
    rule("flash cannot be allowed for writing", refuses(allow_rw(CONSOLE, 0, constant, 4), INVAL, constant, (void *)4));
    rule("a failed allow leaves the buffer before", gives(allow_rw(CONSOLE, 0, 0, 0), two, (void *)3));
    rule("flash can be allowed for reading", gives(allow_ro(CONSOLE, 0, constant, 4), 0, 0));
    rule("memory that is not its own is invalid", refuses(allow_ro(CONSOLE, 0, (void *)(ram - 4), 8), INVAL, (void *)(ram - 4), (void *)8));
    rule("a length that wraps is invalid", refuses(allow_ro(CONSOLE, 0, one, -4), INVAL, one, (void *)-4));
    rule("no bytes may be anywhere", allow_rw(CONSOLE, 0, (void *)4, 0).variant == SUCCESS_2 && gives(allow_rw(CONSOLE, 0, 0, 0), (void *)4, 0));
    rule("an unknown buffer is not supported", refuses(allow_rw(CONSOLE, 9, one, 4), NOSUPPORT, one, (void *)4));
    rule("an allow to no driver says so", refuses(allow_ro(ABSENT, 0, one, 4), NODEVICE, one, (void *)4));
    rule("no driver has a buffer that stays readable", refuses(CALL(ALLOW_READABLE, CONSOLE, 0, one, 4), NOSUPPORT, one, (void *)4));
}

FUNCTION void upcalls(u32 ram) {
    result seen = {0, 1, 1, 1};
    rule("the first subscribe gives the null upcall", gives(subscribe(ALARM, 0, note, &seen), 0, 0));
    rule("a function outside its flash is invalid", refuses(subscribe(ALARM, 0, (void *)ram, &seen), INVAL, (void *)ram, &seen));
    rule("a subscribe gives the upcall before", gives(subscribe(ALARM, 0, note, &seen), note, &seen));
    rule("an unknown upcall is not supported", refuses(subscribe(ALARM, 1, note, &seen), NOSUPPORT, note, &seen));
    rule("a subscribe to no driver says so", refuses(subscribe(ABSENT, 0, note, &seen), NODEVICE, note, &seen));
    rule("yield-no-wait writes 0 without an upcall", poll() == 0);
    CALL(YIELD, 0, ram - 4, 0, 0);
    CALL(YIELD, 9, 0, 0, 0);
    rule("a yield with a bad flag or of an unknown kind returns", seen.variant == 0);

    u32 expiry = command(ALARM, 5, 100, 0).a;
    busy(500);
    rule("an upcall waits for a yield", seen.variant == 0);
    rule("yield-no-wait makes it, with its data, and writes 1", poll() == 1 && seen.variant == 1 && seen.b == expiry && seen.c == 0);
    expiry = command(ALARM, 5, 3000, 0).a;
    wait();
    rule("yield-wait blocks until it is due", seen.variant == 2 && seen.a - expiry < 2000);
    command(ALARM, 5, 0, 0);
    busy(100);
    subscribe(ALARM, 0, note, &seen);
    rule("a subscribe cancels the upcalls that wait", poll() == 0 && seen.variant == 2);
    expiry = command(ALARM, 5, 1000, 0).a;
    rule("yield-wait-for gives the values, and calls nothing", wait_for(ALARM, 0).a == expiry && seen.variant == 2);
    command(ALARM, 5, 0, 0);
    command(GPIO, 7, 1, 0);
    for (int edge = 0; edge < 12; edge++) command(GPIO, 4, 1, 0);
    rule("yield-wait-for gets through a full queue", seen.variant == 2);
    rule("and loses none of it", poll() == 1 && seen.variant == 3);
    command(GPIO, 8, 1, 0);
    subscribe(GPIO, 0, 0, 0);
    subscribe(ALARM, 0, 0, 0);
    command(ALARM, 5, 0, 0);
    rule("the null upcall is never made", poll() == 0);
}

FUNCTION void alarm(void) {
    rule("the alarm has a rate", command(ALARM, 0, 0, 0).variant == SUCCESS && is(command(ALARM, 1, 0, 0), SUCCESS_1, 1000000));
    rule("stopping no alarm is an error", is(command(ALARM, 3, 0, 0), FAILURE, ALREADY));
    u32 now = command(ALARM, 2, 0, 0).a;
    rule("an alarm may be almost a whole wrap away", is(command(ALARM, 6, now, -1), SUCCESS_1, now - 1) && (busy(100), command(ALARM, 3, 0, 0).variant == SUCCESS));
    command(ALARM, 6, now - 5000, 1000);
    rule("an alarm that is past rings at once", wait_for(ALARM, 0).a == now - 4000);
    rule("command 4 is gone", is(command(ALARM, 4, 0, 0), FAILURE, NOSUPPORT));
}

FUNCTION void drivers(void) {
    rule("a command to no driver says so", is(command(ABSENT, 0, 0, 0), FAILURE, NODEVICE) && is(command(0x80000000, 1, 0, 0), FAILURE, NODEVICE));
    rule("its header's permissions hold", is(command(DEBUG, 1, 0, 0), FAILURE, NODEVICE));
    u32 leds = command(LED, 0, 0, 0).a;
    rule("LEDs are counted and checked", leds > 0 && is(command(LED, 1, leds, 0), FAILURE, INVAL) && is(command(LED, 4, 0, 0), FAILURE, NOSUPPORT));
    rule("an LED is set", command(LED, 1, 0, 0).variant == SUCCESS && command(LED, 3, 0, 0).variant == SUCCESS && command(LED, 2, 0, 0).variant == SUCCESS);
    u32 pins = command(GPIO, 10, 0, 0).a;
    rule("pins are counted and checked", is(command(GPIO, 0, 0, 0), SUCCESS_1, pins) && is(command(GPIO, 1, pins, 0), FAILURE, INVAL) && is(command(GPIO, 5, 0, 3), FAILURE, NOSUPPORT));
    rule("an output reads as it is set", (command(GPIO, 1, 0, 0), command(GPIO, 4, 0, 0), is(command(GPIO, 6, 0, 0), SUCCESS_1, 1)));
    rule("low-level debug prints", command(DEBUG, 3, 0xbeef, 0).variant == SUCCESS);

    rule("buttons are counted and checked", is(command(BUTTON, 0, 0, 0), SUCCESS_1, 2) && is(command(BUTTON, 3, 2, 0), FAILURE, INVAL) && is(command(BUTTON, 3, 1, 0), SUCCESS_1, 0));
    command(BUTTON, 1, 1, 0);
    result press = wait_for(BUTTON, 0), release = wait_for(BUTTON, 0);
    rule("a button tells of both edges", is(press, 1, 1) && is(release, 1, 0));

    char line[4];
    allow_rw(CONSOLE, 1, line, 4);
    command(CONSOLE, 2, 2, 0);
    rule("a second read is busy", is(command(CONSOLE, 2, 2, 0), FAILURE, BUSY));
    rule("a read ends when it has its bytes", is(wait_for(CONSOLE, 2), 0, 2) && line[0] == 'a' && line[1] == 'b');
    busy(5000);
    command(CONSOLE, 2, 4, 0);
    command(CONSOLE, 3, 0, 0);
    rule("an aborted read gives what has come", is(wait_for(CONSOLE, 2), CANCEL, 1) && line[0] == 'c');
    allow_ro(CONSOLE, 1, "ok a write stops at its buffer's end\n...", 37);
    command(CONSOLE, 1, 99, 0);
    rule("a write's upcall has its length", wait_for(CONSOLE, 1).variant == 37);
}

// Only the pins outlast a restart, so they count the runs.
FUNCTION int is_first_run_with(u32 pin) {
    u32 was_high = command(GPIO, 6, pin, 0).a;
    command(GPIO, 2, pin, 0);
    return !was_high;
}

__attribute__((used)) void run(u32 program, u32 ram, u32 ram_bytes, u32 first_break) {
    if (is_first_run_with(1)) {
        memory(program, ram, ram_bytes, first_break);
        allows(ram);
        upcalls(ram);
        alarm();
        drivers();
        rule("an unknown exit is not supported", is(CALL(EXIT, 2, 0, 0, 0), FAILURE, NOSUPPORT));
        subscribe(BUTTON, 0, note, 0);
        command(GPIO, 3, 0, 0);
        CALL(EXIT, 1, 0, 0, 0);
    } else if (is_first_run_with(0)) {
        rule("exit-restart starts it with nothing subscribed", gives(subscribe(BUTTON, 0, 0, 0), 0, 0));
        CALL(99, 0, 0, 0, 0);
    } else {
        CALL(EXIT, 0, 0, 0, 0);
    }
    rule("that call does not return", 0);
}

// As libtock-c does, it moves its break before it has a stack.
__attribute__((naked, section(".start"))) void _start(void) {
    __asm__("mov r4, r0\n mov r5, r1\n mov r6, r2\n mov r7, r3\n"
            "movs r1, %0\n lsls r1, #8\n adds r1, r5\n mov r8, r1\n movs r0, #0\n svc 5\n mov sp, r8\n"
            "mov r0, r4\n mov r1, r5\n mov r2, r6\n mov r3, r7\n bl run" : : "i"(STACK_BYTES >> 8));
}

// The compiler calls these to copy a result.
void __aeabi_memcpy(volatile char *to, const char *from, u32 length) { while (length--) *to++ = *from++; }
void __aeabi_memcpy4(volatile char *to, const char *from, u32 length) { __aeabi_memcpy(to, from, length); }
