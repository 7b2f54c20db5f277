/* Multiplications, signed comparisons and stores: one step of a controller whose gains are in 256ths. */
struct loop {
    unsigned wanted, actual, gains[3], total, last_error, drive;
};

static int within(int value, int bound) { return value > bound ? bound : value < -bound ? -bound : value; }

unsigned pid(struct loop *loop) {
    unsigned error = loop->wanted - loop->actual, change = error - loop->last_error;
    unsigned total = within(loop->total + error, 100000);
    unsigned drive = within((int)(loop->gains[0] * error + loop->gains[1] * total + loop->gains[2] * change) >> 8, 32767);
    loop->total = total;
    loop->last_error = error;
    loop->drive = drive;
    return drive;
}
