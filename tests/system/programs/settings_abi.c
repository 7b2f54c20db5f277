/* The edges of the call for a setting on virtual-m4, and then one misuse of it in each run. */

#include <tussock.h>

enum { COMMAND = 2, SETTING = 11, KERNEL_RAM = 0x20000000, KERNEL_CODE = 0x100 };
#define KERNEL 0x80000000u

static void ask(const void *name, size_t name_bytes, const void *buffer, size_t bytes) {
    uintptr_t request[] = {(uintptr_t)name, name_bytes, (uintptr_t)buffer, bytes};
    tussock_system_call(COMMAND, KERNEL, SETTING, request, 0);
}

int main(void) {
    char value[TUSSOCK_SETTING_BYTES] = "x", both[] = "rate";
    switch (tussock_restarts()) {
    case 0:
        tussock_sleep_ms(1500);
        tussock_info("too small %d %s", tussock_setting("rate", value, 2), value);
        tussock_info("just fits %d %s", tussock_setting("rate", value, 3), value);
        tussock_info("no room %d", tussock_setting("rate", NULL, 0));
        tussock_info("no name %d", tussock_setting("", value, sizeof value));
        tussock_info("over its name %d %s", tussock_setting(both, both, sizeof both), both);
        tussock_system_call(COMMAND, KERNEL, SETTING, KERNEL_RAM, 0);
        break;
    case 1: ask((void *)KERNEL_CODE, 4, value, sizeof value); break;
    case 2: ask("rate", SIZE_MAX, value, sizeof value); break;
    case 3: ask("rate", 4, (void *)KERNEL_RAM, 4); break;
    case 4: ask("rate", 4, "its own flash", 4); break;
    case 5: ask("rate", 4, value, SIZE_MAX); break;
    default: tussock_info("done");
    }
    return 0;
}
