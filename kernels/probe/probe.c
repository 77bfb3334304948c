// A little arithmetic whose time tells the runtime how fast a device is.
#include "dialect/dialect.h"

typedef struct {
    i64 count;
} probe_values;

KERNEL void probe(GLOBAL f32 *out, GIVEN(probe_values)) {
    FOR_EACH (i, given->count) {
        f32 x = (f32)(i32)i;
        UNROLL
        for (int k = 0; k < 16; k++) x = x * 0.5f + 1.0f;
        out[i] = x;
    }
}
EXPORT_KERNEL(probe, 1)
