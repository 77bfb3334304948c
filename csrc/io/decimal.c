// Numbers of ordinary size are converted in exact 128-bit arithmetic, as 10^k = 5^k 2^k. The C
// library takes the rest.
#include "io/decimal.h"

#include <locale.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef unsigned __int128 wide;

#define HOT static inline __attribute__((always_inline))

enum { MOST_POWER = 27, MOST_DIGITS = 19, LONGEST_NUMBER = 400 };

#define FOUR_POWERS(first) first, (first)*5, (first)*25, (first)*125
static const uint64_t POWER_OF_5[MOST_POWER + 1] = {
    FOUR_POWERS(1ULL),
    FOUR_POWERS(625ULL),
    FOUR_POWERS(390625ULL),
    FOUR_POWERS(244140625ULL),
    FOUR_POWERS(152587890625ULL),
    FOUR_POWERS(95367431640625ULL),
    FOUR_POWERS(59604644775390625ULL),
};

static uint64_t power_of_10(int k) { return POWER_OF_5[k] << k; }

static double power_of_2(int k) {
    uint64_t bits = (uint64_t)(1023 + k) << 52;
    double power;
    memcpy(&power, &bits, sizeof power);
    return power;
}

static bool is_digit(char c) { return c >= '0' && c <= '9'; }

// The double nearest to digits x 10^exponent.
HOT double scale_by_10(uint64_t digits, int exponent) {
    if (digits == 0 || exponent == 0) return (double)digits;
    if (exponent > 0) return (double)((wide)digits * POWER_OF_5[exponent]) * power_of_2(exponent);
    uint64_t divisor = POWER_OF_5[-exponent];
    if ((digits | divisor) >> 53 == 0)
        return (double)digits / (double)divisor * power_of_2(exponent);
    // The quotient gets 62 or 63 bits, of which the last tells whether anything remains.
    int shift = __builtin_clzll(digits) + 62 - __builtin_clzll(divisor);
    wide dividend = (wide)digits << shift;
    uint64_t quotient = (uint64_t)(dividend / divisor);
    quotient |= quotient * divisor != (uint64_t)dividend;
    return (double)(int64_t)quotient * power_of_2(exponent - shift);
}

static const char *parse_slowly(const char *text, const char *end, double *value) {
    char copy[LONGEST_NUMBER + 1];
    if (end - text > LONGEST_NUMBER) return NULL;
    for (int i = 0; i < end - text; i++) copy[i] = (text[i] | ' ') == 'd' ? 'e' : text[i];
    copy[end - text] = '\0';
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
    if (!plain) return NULL;
    *value = strtod_l(copy, NULL, plain);
    freelocale(plain);
    return end;
}

static const char *parse_non_finite(const char *text, double sign, double *value) {
    static const char *const words[] = {"nan", "infinity", "inf"};
    for (int k = 0; k < 3; k++) {
        size_t same = 0;
        while (words[k][same] && (text[same] | ' ') == words[k][same]) same++;
        if (words[k][same]) continue;
        *value = k == 0 ? NAN : sign * INFINITY;
        return text + same;
    }
    return NULL;
}

static const char *add_digits(const char *at, uint64_t *digits) {
    uint64_t sum = *digits;
    for (; is_digit(*at); at++) sum = 10 * sum + (uint64_t)(*at - '0');
    *digits = sum;
    return at;
}

HOT const char *add_exponent(const char *at, int64_t *exponent) {
    if ((*at | ' ') != 'e' && (*at | ' ') != 'd') return at;
    const char *digit = at + 1 + (at[1] == '-' || at[1] == '+');
    if (!is_digit(*digit)) return at;
    int64_t size = 0;
    for (; is_digit(*digit); digit++)
        if (size < INT32_MAX) size = 10 * size + (*digit - '0');
    *exponent += at[1] == '-' ? -size : size;
    return digit;
}

const char *pg_parse_real(const char *text, double *value) {
    double sign = *text == '-' ? -1 : 1;
    const char *start = text + (*text == '-' || *text == '+'), *first = start;
    while (*first == '0') first++;
    uint64_t digits = 0;
    const char *at = add_digits(first, &digits);
    int64_t significant = at - first, exponent = 0;
    if (*at == '.' && (at > start || is_digit(at[1]))) {
        const char *fraction = first = at + 1;
        while (significant == 0 && *first == '0') first++;
        at = add_digits(first, &digits);
        significant += at - first;
        exponent = fraction - at;
    }
    if (at == start) return parse_non_finite(start, sign, value);
    at = add_exponent(at, &exponent);
    if (significant > MOST_DIGITS || llabs(exponent) > MOST_POWER)
        return parse_slowly(text, at, value);
    *value = sign * scale_by_10(digits, (int)exponent);
    return at;
}

// How many of the eight bytes at `at` are digits before any is not, and their value.
HOT int leading_digits(const char *at, uint64_t *value) {
    uint64_t word;
    memcpy(&word, at, sizeof word);
    word ^= 0x3030303030303030;
    uint64_t others = ((word + 0x7676767676767676) | word) & 0x8080808080808080;
    int count = others ? __builtin_ctzll(others) / 8 : 8;
    word = word << 4 * (8 - count) << 4 * (8 - count);
    word = (word * 10 + (word >> 8)) & 0x00ff00ff00ff00ff;
    word = (word * 100 + (word >> 16)) & 0x0000ffff0000ffff;
    *value = (word * 10000 + (word >> 32)) & 0xffffffff;
    return count;
}

// The same as add_digits, but with no branch on each digit, which a processor cannot predict.
HOT const char *add_padded_digits(const char *at, uint64_t *digits) {
    for (int count = 8; count == 8; at += count) {
        uint64_t value;
        count = leading_digits(at, &value);
        *digits = *digits * power_of_10(count) + value;
    }
    return at;
}

const char *pg_parse_padded_real(const char *text, double *value) {
    uint64_t digits = 0;
    const char *start = text + (*text == '-'), *point = add_digits(start, &digits);
    const char *fraction = point + (*point == '.'), *end = add_padded_digits(fraction, &digits);
    int64_t count = (point - start) + (end - fraction), exponent = fraction - end;
    end = add_exponent(end, &exponent);
    if (point == start || count > MOST_DIGITS || llabs(exponent) > MOST_POWER)
        return pg_parse_real(text, value);
    *value = (1 - 2 * (*text == '-')) * scale_by_10(digits, (int)exponent);
    return end;
}

const char *pg_parse_integer(const char *text, int64_t *value) {
    const char *start = text + (*text == '-' || *text == '+');
    uint64_t digits = 0;
    const char *end = add_digits(start, &digits);
    if (end == start || end - start > MOST_DIGITS) return NULL;
    if (digits > (uint64_t)INT64_MAX + (*text == '-')) return NULL;
    *value = (int64_t)(*text == '-' ? -digits : digits);
    return end;
}

static int count_digits(uint64_t value) {
    int fewest = (64 - __builtin_clzll(value | 1)) * 1233 >> 12;
    return fewest + ((value | 1) >= power_of_10(fewest));
}

// The eight digits of a number below 10^8, first in the lowest byte, all split at once.
static uint64_t eight_digits(uint64_t value) {
    uint64_t fours = value / 10000 | (value % 10000) << 32;
    uint64_t hundreds = (fours * 10486 >> 20) & 0x0000007f0000007f;
    uint64_t twos = hundreds | (fours - 100 * hundreds) << 16;
    uint64_t tens = (twos * 103 >> 10) & 0x000f000f000f000f;
    return (tens | (twos - 10 * tens) << 8) + 0x3030303030303030;
}

// Writes the last `count` digits of a number below 10^8, and whole words whatever the count.
static char *put_few_digits(char *text, uint64_t value, int count) {
    uint64_t digits = eight_digits(value) >> 8 * (8 - count);
    memcpy(text, &digits, sizeof digits);
    return text + count;
}

static char *put_digits(char *text, uint64_t value, int count) {
    const uint64_t eight = 100000000;
    if (count > 16) text = put_few_digits(text, value / eight / eight, count - 16);
    if (count > 8) text = put_few_digits(text, value / eight % eight, count > 16 ? 8 : count - 8);
    return put_few_digits(text, value % eight, count > 8 ? 8 : count);
}

char *pg_format_integer(char *text, int64_t value) {
    uint64_t size = value < 0 ? -(uint64_t)value : (uint64_t)value;
    *text = '-';
    return put_digits(text + (value < 0), size, count_digits(size));
}

static char *format_slowly(char *text, double value) {
    if (isnan(value)) return stpcpy(text, "nan");
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL), before = uselocale(plain);
    int length = snprintf(text, PG_DECIMAL_SIZE, "%.15g", value);
    if (strtod(text, NULL) != value) length = snprintf(text, PG_DECIMAL_SIZE, "%.17g", value);
    uselocale(before);
    if (plain) freelocale(plain);
    return text + length;
}

// The fewest digits that read back as mantissa x 2^(power - 52), and how many follow the point.
static uint64_t shortest_digits(uint64_t mantissa, int power, int *places) {
    int k = 16 - (power * 78913 >> 18), shift = 54 - power - k; // 78913 / 2^18 is log10(2)
    wide middle = (wide)(4 * mantissa) * POWER_OF_5[k], quarter_ulp = POWER_OF_5[k];
    wide below = mantissa == 1ULL << 52 ? quarter_ulp : 2 * quarter_ulp;
    // What is above `low`, and not above `high`, reads back.
    uint64_t low = (uint64_t)((middle - below) >> shift);
    uint64_t high = (uint64_t)((middle + 2 * quarter_ulp - 1) >> shift);
    uint64_t twice = (uint64_t)(middle >> (shift - 1));
    for (; k > 0 && high / 10 > low / 10; k--) {
        low /= 10;
        high /= 10;
        twice /= 10;
    }
    *places = k;
    uint64_t nearest = (twice + 1) / 2;
    return nearest <= low ? low + 1 : nearest > high ? high : nearest;
}

char *pg_format_real(char *text, double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    int power = (int)(bits >> 52 & 0x7ff) - 1023, places;
    if (value != 0 && (power < -36 || power > 52)) return format_slowly(text, value);
    *text = '-';
    text += bits >> 63;
    int64_t whole = (int64_t)fabs(value);
    if (fabs(value) == (double)whole) return pg_format_integer(text, whole);
    uint64_t digits = shortest_digits((bits & ((1ULL << 52) - 1)) | 1ULL << 52, power, &places);
    int count = count_digits(digits), exponent = count - 1 - places;
    bool scientific = exponent < -4;
    if (scientific) {
        places = count - 1;
        whole = (int64_t)(digits / power_of_10(places));
    }
    text = pg_format_integer(text, whole);
    *text = '.';
    if (whole) digits -= whole * power_of_10(places);
    if (places) text = put_digits(text + 1, digits, places);
    return scientific ? put_digits(stpcpy(text, "e-"), -exponent, 2) : text;
}
