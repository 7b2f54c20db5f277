/* Smooths a made-up signal, and sends each reading to a task in Rust. */

#include <tussock.h>

int main(void) {
    tussock_info("sensor started on %s", TUSSOCK_BOARD);
    int32_t smooth = 0;
    for (uint32_t step = 0;; step++) {
        int32_t raw = step % 8 < 4 ? 100 : 0;
        smooth += (raw - smooth) / 2;
        channel_readings_send((int32_t[]){raw, smooth});
        tussock_led_toggle(0);
        tussock_sleep_ms(250);
    }
}
