/* What a task in C has of Tussock. The task is its `int main(void)`, and ends when that returns.
 *
 * The kernel stops a task that uses what `uses` in Tussock.toml does not grant it, so no call here fails.
 * The builder defines TUSSOCK_BOARD, and the counts TUSSOCK_LEDS, TUSSOCK_BUTTONS and TUSSOCK_PINS. */
#ifndef TUSSOCK_H
#define TUSSOCK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TUSSOCK_FORMAT(position) __attribute__((format(printf, position, position + 1)))

/* Logs, which never wait. A format has printf's %c, %s, %d, %i, %u, %x, %X, %p and %f, with the flags
 * `-` and `0`, a width, a precision and a length. */
#define tussock_trace(...) tussock_log(0, __VA_ARGS__)
#define tussock_debug(...) tussock_log(1, __VA_ARGS__)
#define tussock_info(...) tussock_log(2, __VA_ARGS__)
#define tussock_warn(...) tussock_log(3, __VA_ARGS__)
#define tussock_error(...) tussock_log(4, __VA_ARGS__)
void tussock_log(unsigned level, const char *format, ...) TUSSOCK_FORMAT(2) __attribute__((not_tail_called));

/* Reports a fault, and starts the task afresh. */
_Noreturn void tussock_panic(const char *format, ...) TUSSOCK_FORMAT(1);

/* The serial console. These wait. */
void tussock_print(const char *format, ...) TUSSOCK_FORMAT(1);
uint8_t tussock_read_byte(void);

/* Microseconds since the board started. */
uint64_t tussock_now_us(void);
void tussock_sleep_until_us(uint64_t time);
void tussock_sleep_ms(uint32_t milliseconds);

/* How often this task has restarted. */
uint32_t tussock_restarts(void);
/* Lets the other ready tasks of this priority run first. */
void tussock_yield(void);
/* It goes no higher than the manifest's. */
void tussock_set_priority(uint8_t priority);

/* Copies the present value of one of the board's settings, with a zero behind it. If there is no such setting
 * or it does not fit, this gives false and `value` stays as it is. Every one fits TUSSOCK_SETTING_BYTES. */
#define TUSSOCK_SETTING_BYTES 129
bool tussock_setting(const char *name, char *value, size_t bytes);

void tussock_led_set(unsigned led, bool lit);
void tussock_led_toggle(unsigned led);
bool tussock_button_is_pressed(unsigned button);
void tussock_button_wait(unsigned button, bool pressed);

enum tussock_pull { TUSSOCK_PULL_NONE, TUSSOCK_PULL_UP, TUSSOCK_PULL_DOWN };
void tussock_pin_drive(unsigned pin, bool high);
void tussock_pin_listen(unsigned pin, enum tussock_pull pull);
bool tussock_pin_is_high(unsigned pin);
void tussock_pin_wait(unsigned pin, bool high);

/* Has the kernel verify an eBPF program and interpret it at each such edge of the pin, in place of this
 * task's last. `statics` is its region 4, in whole words, and must last. Gives 0, or the system call's error.
 * If the verifier refuses an instruction, `refused` gets its position unless it is null. */
enum tussock_edge { TUSSOCK_FALLING = 1, TUSSOCK_RISING, TUSSOCK_BOTH };
int tussock_bpf_attach(unsigned pin, enum tussock_edge edge, const void *program, size_t bytes,
                       volatile uint32_t *statics, size_t words, size_t *refused);
void tussock_bpf_detach(void);

/* A system call of Tock's, with four words in and four out. */
struct tussock_words {
    uintptr_t word[4];
};
#ifdef __riscv
#define TUSSOCK_REGISTER(number) __asm__("a" #number)
#define TUSSOCK_TRAP "li a4, %4\necall"
#define TUSSOCK_CLOBBERS "memory", "a4"
#else
#define TUSSOCK_REGISTER(number) __asm__("r" #number)
#define TUSSOCK_TRAP "svc %4"
#define TUSSOCK_CLOBBERS "memory"
#endif
#define tussock_system_call(class, a, b, c, d)                                                       \
    ({                                                                                               \
        struct tussock_words in_ = {{(uintptr_t)(a), (uintptr_t)(b), (uintptr_t)(c), (uintptr_t)(d)}}; \
        register uintptr_t a_ TUSSOCK_REGISTER(0) = in_.word[0], b_ TUSSOCK_REGISTER(1) = in_.word[1]; \
        register uintptr_t c_ TUSSOCK_REGISTER(2) = in_.word[2], d_ TUSSOCK_REGISTER(3) = in_.word[3]; \
        __asm__ volatile(TUSSOCK_TRAP : "+r"(a_), "+r"(b_), "+r"(c_), "+r"(d_) : "i"(class) : TUSSOCK_CLOBBERS); \
        (struct tussock_words){{a_, b_, c_, d_}};                                                    \
    })

/* The channels and buffers that Tussock.toml gives this task. For `[channels.counts]`, a sender has
 * channel_counts_send(&value), and a receiver channel_counts_recv(&value). The forms that end in
 * _timeout give up after that many milliseconds, which may be 0, and say whether they succeeded.
 * For `[buffers.frame]`, buffer_frame() is its memory and buffer_frame_bytes its size.
 * For `[maps.gains]`, map_gains is an array, which has one element if the map's type is a number. */
void tussock_transfer(unsigned port, const void *value);
bool tussock_transfer_timeout(unsigned port, const void *value, uint32_t milliseconds);
void *tussock_buffer(unsigned port);

#define TUSSOCK_END(function, port, type, bytes)                                                     \
    static inline void function(type value[static bytes / sizeof(type)]) {                           \
        tussock_transfer(port, value);                                                               \
    }                                                                                                \
    static inline bool function##_timeout(type value[static bytes / sizeof(type)], uint32_t milliseconds) { \
        return tussock_transfer_timeout(port, value, milliseconds);                                  \
    }
#define TUSSOCK_SENDER(name, port, type, bytes) TUSSOCK_END(name##_send, port, const type, bytes)
#define TUSSOCK_RECEIVER(name, port, type, bytes) TUSSOCK_END(name##_recv, port, type, bytes)
#define TUSSOCK_BUFFER(name, port, type, bytes)                                                      \
    enum { name##_bytes = bytes };                                                                   \
    static inline volatile type *name(void) { return tussock_buffer(port); }
#define TUSSOCK_MAP(port, type, bytes) (*(volatile type(*)[bytes / sizeof(type)])tussock_buffer(port))

TUSSOCK_PORTS

#endif
