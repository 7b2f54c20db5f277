/* Follows a rotary encoder, at each edge of its two outputs. Start a signal on pin0, with pin1 as its
 * second pin. With the two the other way round, it turns backwards. */
#include <tussock.h>

/* The step from one pair of levels to another. Pairs that differ in both levels, or in neither, have none. */
static const int8_t steps[4][4] = {
    {0, +1, -1, 0},
    {-1, 0, 0, +1},
    {+1, 0, 0, -1},
    {0, -1, +1, 0},
};

static uint8_t before;
static uint32_t errors;

void handle(const struct tussock_event *event) {
    uint8_t now = !!(event->pins & TUSSOCK_PIN0) | !!(event->pins & TUSSOCK_PIN1) << 1;
    int8_t step = steps[before][now];
    before = now;
    errors += step == 0;
    map_position[0] += step;
    tussock_notify();
}
