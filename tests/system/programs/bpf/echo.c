/* The fixed cost of a run: one load and one store. */
unsigned echo(unsigned *words) {
    words[1] = words[0];
    return 0;
}
