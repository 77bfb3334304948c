// Taking a line apart without changing it. Letter case never matters, in any locale.
#ifndef PG_WORDS_H
#define PG_WORDS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "io/decimal.h"

typedef struct {
    const char *start, *end;
} pg_word;

// The arguments that "%.*s" needs to show a word in a message.
#define PG_SHOW(word) (int)(pg_word_length(word) < 60 ? pg_word_length(word) : 60), (word).start

static inline size_t pg_word_length(pg_word word) { return (size_t)(word.end - word.start); }

static inline bool pg_is_blank(char c) { return c == ' ' || c == '\t' || c == '\r'; }

static inline const char *pg_skip_blanks(const char *at) {
    while (pg_is_blank(*at)) at++;
    return at;
}

// True where only a comment is left, or nothing.
static inline bool pg_is_spent(const char *at) {
    at = pg_skip_blanks(at);
    return *at == '\0' || *at == '#';
}

static inline bool pg_ends_word(char c) { return c == '\0' || c == '#' || pg_is_blank(c); }

// Takes the next word, which is empty where the line is spent.
static inline pg_word pg_next_word(const char **at) {
    pg_word word = {pg_skip_blanks(*at), NULL};
    for (word.end = word.start; !pg_ends_word(*word.end);) word.end++;
    *at = word.end;
    return word;
}

static inline int pg_count_words(const char *at) {
    int count = 0;
    for (; !pg_is_spent(at); pg_next_word(&at)) count++;
    return count;
}

static inline pg_word pg_whole(const char *text) { return (pg_word){text, text + strlen(text)}; }

static inline int pg_lower(char c) { return c >= 'A' && c <= 'Z' ? c | ' ' : c; }

static inline bool pg_is_letter(char c) { return pg_lower(c) >= 'a' && pg_lower(c) <= 'z'; }

// Whether the word is one of the `choices`, which are in lower case and parted by '|'.
static inline bool pg_word_is(pg_word word, const char *choices) {
    for (;; choices++) {
        const char *at = word.start;
        while (at < word.end && *choices && *choices != '|' && pg_lower(*at) == *choices)
            at++, choices++;
        if (at == word.end && (*choices == '|' || *choices == '\0')) return true;
        choices = strchr(choices, '|');
        if (!choices) return false;
    }
}

// Takes the words of `phrase`, which is in lower case, if the line goes on with all of them.
static inline bool pg_take_phrase(const char **line, const char *phrase) {
    const char *at = pg_skip_blanks(*line);
    for (; *phrase; phrase++) {
        if (*phrase == ' ' ? !pg_is_blank(*at) : pg_lower(*at) != *phrase) return false;
        at = *phrase == ' ' ? pg_skip_blanks(at) : at + 1;
    }
    if (pg_ends_word(*at)) *line = at;
    return pg_ends_word(*at);
}

static inline bool pg_word_to_real(pg_word word, double *value) {
    return pg_parse_real(word.start, value) == word.end;
}

// Scripts often write whole numbers as 3.0 or 3e+00.
static inline bool pg_word_to_integer(pg_word word, int64_t *value) {
    if (pg_parse_integer(word.start, value) == word.end) return true;
    double real;
    if (!pg_word_to_real(word, &real) || !(real > -0x1p53 && real < 0x1p53)) return false;
    *value = (int64_t)real;
    return (double)*value == real;
}

static inline bool pg_word_to_truth(pg_word word, bool *truth) {
    *truth = pg_word_is(word, "t|true|.true.|1");
    return *truth || pg_word_is(word, "f|false|.false.|0");
}

#endif
