// How the core reports failure: a status, and a message that says how to mend it.
#ifndef PG_STATUS_H
#define PG_STATUS_H

typedef enum {
    PG_OK,
    PG_INVALID,       // the caller asked for something that cannot be done
    PG_NO_MEMORY,     // collecting garbage and trying again may help
    PG_DEVICE_FAILED, // a driver or a compiler refused
    PG_IO_FAILED,
    PG_NOT_FINITE, // a computation blew up
} pg_status;

enum { PG_MESSAGE_SIZE = 4096 };

// Sets this thread's message. The arguments may include the current message.
void pg_set_message(const char *format, ...) __attribute__((format(printf, 1, 2)));

// The message of this thread's last failure.
const char *pg_message(void);

// For `return pg_fail(PG_INVALID, "...")`. A macro, so that analysers see which status results.
#define pg_fail(status, ...) (pg_set_message(__VA_ARGS__), (status))

#define PG_TRY(call)                                                                               \
    do {                                                                                           \
        pg_status tried_ = (call);                                                                 \
        if (tried_ != PG_OK) return tried_;                                                        \
    } while (0)

#endif
