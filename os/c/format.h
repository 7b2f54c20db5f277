/* The formats of tussock.h, written a byte at a time to a sink that needs no heap. */

#include <stdarg.h>

/* It holds one piece of a log. */
struct sink {
    void (*flush)(struct sink *);
    unsigned flags, length;
    char bytes[64];
};

struct field {
    bool is_left, has_zeros;
    int width, precision;
};

static void put(struct sink *sink, char byte) {
    if (sink->length == sizeof sink->bytes) sink->flush(sink);
    if (sink->length < sizeof sink->bytes) sink->bytes[sink->length++] = byte;
}

static void put_padded(struct sink *sink, const struct field *field, bool is_negative, const char *text, int length) {
    int padding = field->width - length - is_negative;
    for (; !field->is_left && !field->has_zeros && padding > 0; padding--) put(sink, ' ');
    if (is_negative) put(sink, '-');
    for (; !field->is_left && padding > 0; padding--) put(sink, '0');
    while (length-- > 0) put(sink, *text++);
    for (; padding > 0; padding--) put(sink, ' ');
}

/* Writes backwards from `end`, and gives the first digit. */
static char *digits(char *end, uint64_t number, unsigned base, char ten, int least) {
    do {
        unsigned digit = number % base;
        *--end = (char)(digit < 10 ? '0' + digit : ten + digit - 10);
        number /= base;
    } while (--least > 0 || number);
    return end;
}

/* In whole numbers alone, so that a task which logs carries no floating-point routines. */
static void put_double(struct sink *sink, const struct field *field, uint64_t bits) {
    int exponent = (int)(bits >> 52 & 0x7ff) - 1075;
    int places = field->precision < 0 ? 6 : field->precision > 9 ? 9 : field->precision;
    uint64_t mantissa = (bits & ((1ull << 52) - 1)) | 1ull << 52, whole = 0, fraction = 0, scale = 1;
    if (exponent > 11) {
        const char *word = exponent < 972 ? "big" : bits << 12 ? "nan" : "inf";
        put_padded(sink, field, bits >> 63, word, 3);
        return;
    }
    if (exponent > -53) whole = exponent >= 0 ? mantissa << exponent : mantissa >> -exponent;
    if (exponent < 0 && exponent > -96) {
        fraction = exponent < -34 ? mantissa >> (-34 - exponent) : mantissa << (34 + exponent);
    }
    for (int place = 0; place < places; place++) scale *= 10;
    fraction = ((fraction & ((1ull << 34) - 1)) * scale + (1ull << 33)) >> 34;
    char text[32], *end = text + sizeof text, *start = end;
    if (places) {
        start = digits(end, fraction % scale, 10, 0, places);
        *--start = '.';
    }
    start = digits(start, whole + fraction / scale, 10, 0, 1);
    put_padded(sink, field, bits >> 63, start, end - start);
}

static int read_count(const char **format, va_list *arguments) {
    if (**format == '*') return ++*format, va_arg(*arguments, int);
    int count = 0;
    while (**format >= '0' && **format <= '9') count = 10 * count + *(*format)++ - '0';
    return count;
}

static void put_formatted(struct sink *sink, const char *format, va_list *arguments) {
    for (; *format; format++) {
        if (*format != '%') {
            put(sink, *format);
            continue;
        }
        struct field field = {.precision = -1};
        while (*++format == '-' || *format == '0' || *format == '+' || *format == ' ' || *format == '#') {
            field.is_left |= *format == '-';
            field.has_zeros |= *format == '0';
        }
        field.width = read_count(&format, arguments);
        if (*format == '.') format++, field.precision = read_count(&format, arguments);
        int longs = 0;
        for (; *format == 'l' || *format == 'j' || *format == 'h' || *format == 'z' || *format == 't'; format++) {
            longs += *format == 'j' ? 2 : *format == 'l';
        }
        char kind = *format, text[24], *end = text + sizeof text;
        if (kind == 'd' || kind == 'i' || kind == 'u' || kind == 'o' || kind == 'x' || kind == 'X' || kind == 'p') {
            bool is_signed = kind == 'd' || kind == 'i';
            uint64_t number = longs > 1   ? va_arg(*arguments, uint64_t)
                              : is_signed ? (uint64_t)va_arg(*arguments, int32_t)
                                          : va_arg(*arguments, uint32_t);
            bool is_negative = is_signed && (int64_t)number < 0;
            unsigned base = is_signed || kind == 'u' ? 10 : kind == 'o' ? 8 : 16;
            int least = field.precision > 20 ? 20 : field.precision;
            char *start = digits(end, is_negative ? -number : number, base, kind == 'X' ? 'A' : 'a', least);
            if (kind == 'p') *--start = 'x', *--start = '0';
            put_padded(sink, &field, is_negative, start, end - start);
        } else if ((kind | 0x20) == 'f' || (kind | 0x20) == 'g' || (kind | 0x20) == 'e') {
            union { double number; uint64_t bits; } value = {va_arg(*arguments, double)};
            put_double(sink, &field, value.bits);
        } else if (kind == 's') {
            const char *start = va_arg(*arguments, const char *);
            int length = 0;
            while (length != field.precision && start[length]) length++;
            put_padded(sink, &field, false, start, length);
        } else if (kind) {
            text[0] = kind == 'c' ? (char)va_arg(*arguments, int) : kind;
            put_padded(sink, &field, false, text, 1);
        } else {
            return;
        }
    }
}
