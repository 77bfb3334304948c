#include "array/numbers.h"

#include <inttypes.h>

const char *const pg_dtype_names[] = {"u8", "i32", "i64", "f32", "f64", NULL};

static pg_status refuse(pg_dtype dtype, pg_number number) {
    static const char *const ranges[] = {
        [PG_U8] = "whole numbers from 0 to 255",
        [PG_I32] = "whole numbers from -2147483648 to 2147483647",
        [PG_I64] = "whole numbers from -2^63 to 2^63 - 1",
        [PG_F32] = "numbers up to 3.4e38 in size",
    };
    if (number.is_real)
        pg_set_message("%.15g", isnan(number.real) ? NAN : number.real);
    else
        pg_set_message("%" PRId64, number.integer);
    return pg_fail(PG_INVALID, "%s cannot hold %s: it holds %s", pg_dtype_names[dtype],
                   pg_message(), ranges[dtype]);
}

static pg_status store_integer(pg_dtype dtype, pg_number number, void *element) {
    if (number.is_real &&
        !(number.real >= -0x1p63 && number.real < 0x1p63 && number.real == trunc(number.real)))
        return refuse(dtype, number);
    int64_t value = number.is_real ? (int64_t)number.real : number.integer;
    if (dtype == PG_I64)
        *(int64_t *)element = value;
    else if (dtype == PG_I32 && value >= INT32_MIN && value <= INT32_MAX)
        *(int32_t *)element = (int32_t)value;
    else if (dtype == PG_U8 && value >= 0 && value <= UINT8_MAX)
        *(uint8_t *)element = (uint8_t)value;
    else
        return refuse(dtype, number);
    return PG_OK;
}

pg_status pg_store_number(pg_dtype dtype, pg_number number, void *element) {
    if (!pg_dtype_is_real(dtype)) return store_integer(dtype, number, element);
    double value = pg_number_as_real(number);
    if (dtype == PG_F64)
        *(double *)element = value;
    else if (isinf((float)value) && !isinf(value))
        return refuse(dtype, number);
    else
        *(float *)element = (float)value;
    return PG_OK;
}
