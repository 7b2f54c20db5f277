/* From a C task's first instruction to its last. os/abi/src/call.rs defines the numbers used here. */

#include <string.h>
#include <tussock.h>

#include "format.h"

enum { YIELD, SUBSCRIBE, COMMAND, ALLOW_READ_WRITE, ALLOW_READ_ONLY, MEMOP, EXIT };
enum { CONSOLE = 1, LED, BUTTON, GPIO };
enum { NOW = 1, SLEEP_UNTIL, PASS_TURN, SET_PRIORITY, LOG, FAULT, MISSED, BUFFER, ATTACH = 10, SETTING, TRANSFER = 0x100 };
enum { WAIT_FOR = 2, SUCCESS = 128, FIRST_PIECE = 1, LAST_PIECE = 2, NO_WAIT = 0, FOR_EVER = 1 };
#define KERNEL 0x80000000u
#define TICKS_PER_MS (TUSSOCK_TICK_HZ / 1000)

/* An address inside the call of the function that uses this. */
#define CALLER() (((uintptr_t)__builtin_return_address(0) & ~1u) - 2)

extern char __tussock_data_start[], __tussock_data_end[], __tussock_data_image[];
extern char __tussock_bss_start[], __tussock_bss_end[];
int main(void);

static uint32_t restarts;

static uintptr_t command(uintptr_t driver, uintptr_t number, uintptr_t a, uintptr_t b) {
    return tussock_system_call(COMMAND, driver, number, a, b).word[1];
}

static _Noreturn void leave(bool restarting) {
    tussock_system_call(EXIT, restarting, 0, 0, 0);
    __builtin_unreachable();
}

_Noreturn void __tussock_start_task(uintptr_t stack_bytes, uintptr_t run) {
    memcpy(__tussock_data_start, __tussock_data_image, __tussock_data_end - __tussock_data_start);
    memset(__tussock_bss_start, 0, __tussock_bss_end - __tussock_bss_start);
    __asm__ volatile("" ::: "memory");
    restarts = run;
    main();
    leave(false);
}

uint32_t tussock_restarts(void) { return restarts; }
void tussock_yield(void) { command(KERNEL, PASS_TURN, 0, 0); }
void tussock_set_priority(uint8_t priority) { command(KERNEL, SET_PRIORITY, priority, 0); }

static void send_piece(struct sink *sink) {
    command(KERNEL, LOG, (uintptr_t)sink->bytes, sink->length | sink->flags << 16);
    sink->flags &= ~FIRST_PIECE;
    sink->length = 0;
}

/* A log is the address of its call, its level, and its text. */
void tussock_log(unsigned level, const char *format, ...) {
    struct sink sink = {send_piece, FIRST_PIECE | (restarts & 0xff) << 8, 5};
    uint32_t caller = CALLER();
    memcpy(sink.bytes, &caller, 4);
    sink.bytes[4] = (char)level;
    va_list arguments;
    va_start(arguments, format);
    put_formatted(&sink, format, &arguments);
    va_end(arguments);
    sink.flags |= LAST_PIECE;
    send_piece(&sink);
}

/* The words of a fault's record with one frame, and then its message. */
static struct {
    uint32_t cause, outcome, line, column, frames, omitted[2], file_bytes, stack_bytes, frame;
    char message[128];
} fault;

static void add_to_fault(struct sink *sink) {
    if (sink->flags + sink->length > sizeof fault.message) return;
    memcpy(fault.message + sink->flags, sink->bytes, sink->length);
    sink->flags += sink->length;
    sink->length = 0;
}

void tussock_panic(const char *format, ...) {
    struct sink sink = {add_to_fault};
    va_list arguments;
    va_start(arguments, format);
    put_formatted(&sink, format, &arguments);
    va_end(arguments);
    add_to_fault(&sink);
    fault.frames = 1;
    fault.frame = CALLER();
    command(KERNEL, FAULT, (uintptr_t)&fault, sizeof fault - sizeof fault.message + sink.flags);
    leave(true);
}

/* A console command's upcall has the command's number, and both of its buffers have the number 1. */
static void finish(uintptr_t number, uintptr_t bytes) {
    command(CONSOLE, number, bytes, 0);
    tussock_system_call(YIELD, WAIT_FOR, CONSOLE, number, 0);
}

static void write_to_console(struct sink *sink) {
    tussock_system_call(ALLOW_READ_ONLY, CONSOLE, 1, sink->bytes, sink->length);
    finish(1, sink->length);
    tussock_system_call(ALLOW_READ_ONLY, CONSOLE, 1, 0, 0);
    sink->length = 0;
}

void tussock_print(const char *format, ...) {
    struct sink sink = {write_to_console};
    va_list arguments;
    va_start(arguments, format);
    put_formatted(&sink, format, &arguments);
    va_end(arguments);
    write_to_console(&sink);
}

uint8_t tussock_read_byte(void) {
    uint8_t byte = 0;
    tussock_system_call(ALLOW_READ_WRITE, CONSOLE, 1, &byte, 1);
    finish(2, 1);
    tussock_system_call(ALLOW_READ_WRITE, CONSOLE, 1, 0, 0);
    return byte;
}

static uint64_t ticks(void) {
    struct tussock_words result = tussock_system_call(COMMAND, KERNEL, NOW, 0, 0);
    return result.word[1] | (uint64_t)result.word[2] << 32;
}

static void sleep_until(uint64_t tick) { command(KERNEL, SLEEP_UNTIL, (uintptr_t)tick, tick >> 32); }

uint64_t tussock_now_us(void) { return ticks() * 1000 / TICKS_PER_MS; }
void tussock_sleep_ms(uint32_t milliseconds) { sleep_until(ticks() + (uint64_t)milliseconds * TICKS_PER_MS); }

void tussock_sleep_until_us(uint64_t time) {
    sleep_until(time > UINT64_MAX / TICKS_PER_MS - 1 ? UINT64_MAX : (time * TICKS_PER_MS + 999) / 1000);
}

/* Any edge means that the input has had the level. */
static void wait_for(uintptr_t driver, uintptr_t watch, uintptr_t read, unsigned index, bool level) {
    command(driver, watch, index, 0);
    if (command(driver, read, index, 0) != level) tussock_system_call(YIELD, WAIT_FOR, driver, 0, 0);
    command(driver, watch + 1, index, 0);
    tussock_system_call(SUBSCRIBE, driver, 0, 0, 0);
}

void tussock_led_set(unsigned led, bool lit) { command(LED, lit ? 1 : 2, led, 0); }
void tussock_led_toggle(unsigned led) { command(LED, 3, led, 0); }
bool tussock_button_is_pressed(unsigned button) { return command(BUTTON, 3, button, 0); }
void tussock_button_wait(unsigned button, bool pressed) { wait_for(BUTTON, 1, 3, button, pressed); }
void tussock_pin_drive(unsigned pin, bool high) { command(GPIO, high ? 2 : 3, pin, 0); }
void tussock_pin_listen(unsigned pin, enum tussock_pull pull) { command(GPIO, 5, pin, pull); }
bool tussock_pin_is_high(unsigned pin) { return command(GPIO, 6, pin, 0); }
void tussock_pin_wait(unsigned pin, bool high) { wait_for(GPIO, 7, 6, pin, high); }

int tussock_bpf_attach(unsigned pin, enum tussock_edge edge, const void *program, size_t bytes,
                       volatile uint32_t *statics, size_t words, size_t *refused) {
    uintptr_t request[] = {(uintptr_t)program, bytes, (uintptr_t)statics, 4 * words, pin, edge};
    struct tussock_words result = tussock_system_call(COMMAND, KERNEL, ATTACH, request, 0);
    if (result.word[0] == SUCCESS) return 0;
    if (refused) *refused = result.word[2];
    return result.word[1];
}

void tussock_bpf_detach(void) { command(KERNEL, ATTACH, 0, 0); }

bool tussock_setting(const char *name, char *value, size_t bytes) {
    if (!bytes) return false;
    uintptr_t request[] = {(uintptr_t)name, strlen(name), (uintptr_t)value, bytes - 1};
    struct tussock_words result = tussock_system_call(COMMAND, KERNEL, SETTING, request, 0);
    if (result.word[0] < SUCCESS) return false;
    value[result.word[1]] = 0;
    return true;
}

void tussock_transfer(unsigned port, const void *value) {
    command(KERNEL, TRANSFER + port, (uintptr_t)value, FOR_EVER);
}

bool tussock_transfer_timeout(unsigned port, const void *value, uint32_t milliseconds) {
    uint64_t deadline = milliseconds ? ticks() + (uint64_t)milliseconds * TICKS_PER_MS : 0;
    uintptr_t wait = milliseconds ? (uintptr_t)&deadline : NO_WAIT;
    return tussock_system_call(COMMAND, KERNEL, TRANSFER + port, value, wait).word[0] == SUCCESS;
}

void *tussock_buffer(unsigned port) { return (void *)command(KERNEL, BUFFER, port, 0); }

__attribute__((weak)) int strcmp(const char *one, const char *other) {
    while (*one && *one == *other) one++, other++;
    return (unsigned char)*one - (unsigned char)*other;
}
