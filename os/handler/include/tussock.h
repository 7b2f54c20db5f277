/* What an eBPF handler in C has of Tussock. The handler is its `handle`, which runs once for each event.
 *
 * The builder defines TUSSOCK_TICK_HZ, and a mask such as TUSSOCK_PIN0 or TUSSOCK_LED1 for each part that
 * Tussock.toml grants. A variable outside any function is shown live in the IDE, and keeps its value across
 * a deploy that leaves the names and types of all such variables as they were. */
#ifndef TUSSOCK_H
#define TUSSOCK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct tussock_event {
    /* The clock at the interrupt. tussock_event_ticks() puts the halves together. */
    uint32_t ticks_low, ticks_high;
    /* For an edge, the number of the part's bit. */
    uint32_t source;
    /* The level after an edge, the console's byte, or a timer's periods since the last run. */
    uint32_t value;
    /* The handler's parts that were high, pressed or lit just after the event. */
    uint32_t pins;
    /* How many runs came before, those of the versions that this one replaced included. */
    uint32_t count;
};

void handle(const struct tussock_event *event);

#define TUSSOCK_INLINE static inline __attribute__((always_inline, unused))

TUSSOCK_INLINE uint64_t tussock_event_ticks(const struct tussock_event *event) {
    return event->ticks_low | (uint64_t)event->ticks_high << 32;
}

/* The parts that are high, pressed or lit now. */
TUSSOCK_INLINE uint32_t tussock_read(void) { return ((uint32_t (*)(void))1)(); }

/* Sets all the outputs in `mask` to their bits in `levels`, in the time that one takes. */
TUSSOCK_INLINE void tussock_write(uint32_t mask, uint32_t levels) { ((void (*)(uint32_t, uint32_t))2)(mask, levels); }
TUSSOCK_INLINE void tussock_set(uint32_t mask, bool high) { tussock_write(mask, high ? mask : 0); }

/* The clock, and lengths of time in its unit. */
TUSSOCK_INLINE uint64_t tussock_ticks(void) { return ((uint64_t (*)(void))3)(); }
#define TUSSOCK_MICROS(count) ((uint64_t)(count) * (TUSSOCK_TICK_HZ / 1000000))
#define TUSSOCK_MILLIS(count) ((uint64_t)(count) * (TUSSOCK_TICK_HZ / 1000))

/* Logs a line with up to two integers, each in the place of a %d, %u or %x. */
#define tussock_trace(...) TUSSOCK_TRACE(__VA_ARGS__, 0, 0, )
#define TUSSOCK_TRACE(format, first, second, ...)                                                       \
    do {                                                                                                    \
        _Static_assert(sizeof((int64_t[]){0, __VA_ARGS__}) <= 3 * sizeof(int64_t),                          \
                       "a handler's trace takes at most two integers");                                     \
        ((void (*)(const char *, int64_t, int64_t))6)("" format, (first), (second));                        \
    } while (0)

/* Ends this run, and reports a fault. */
TUSSOCK_INLINE _Noreturn void tussock_panic(void) { __builtin_trap(); }

/* What Tussock.toml connects this handler to.
 * - For `[channels.counts]`, channel_counts_try_send(&value) sends if there is room, and says whether there was.
 * - For `[maps.gains]`, map_gains is an array, which has one element if the map's type is a number.
 * - With `notify`, tussock_notify() wakes that task. */
#define TUSSOCK_SENDER(name, port, type, bytes)                                                             \
    TUSSOCK_INLINE bool name##_try_send(const type value[static bytes / sizeof(type)]) {                    \
        uint64_t word = bytes > 8 ? (uintptr_t)value : 0;                                                   \
        if (bytes <= 8) __builtin_memcpy(&word, value, bytes <= 8 ? bytes : 0);                             \
        return ((uint32_t (*)(uint32_t, uint64_t))4)(port, word);                                           \
    }
#define TUSSOCK_MAP(region, type, bytes) (*(volatile type(*)[bytes / sizeof(type)])((uint64_t)region << 32))
#define TUSSOCK_NOTIFY(port)                                                                                \
    TUSSOCK_INLINE void tussock_notify(void) { ((uint32_t (*)(uint32_t, uint64_t))4)(port, 0); }

TUSSOCK_PORTS

#endif
