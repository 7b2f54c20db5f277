/* A tight loop: the Fletcher-32 checksum of 360 bytes, which is the workload of the Femto-Containers paper. */
#define FOLDED(sum) (((sum) & 0xffff) + ((sum) >> 16))

unsigned fletcher32(const unsigned short *halves) {
    unsigned low = 0xffff, high = 0xffff;
    for (unsigned index = 0; index < 180; index++) {
        low += halves[index];
        high += low;
    }
    return FOLDED(FOLDED(high)) << 16 | FOLDED(FOLDED(low));
}
