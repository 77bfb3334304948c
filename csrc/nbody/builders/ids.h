// The limits on bodies, and their order by id.
#ifndef PG_IDS_H
#define PG_IDS_H

#include <stdint.h>

#include "base/status.h"

enum { PG_MOST_BODIES = INT32_MAX, PG_MOST_TYPES = 1 << 20 };

// Lists the bodies by rising id, in linear time; the caller frees the list. It is NULL where they
// are in that order already. If two share an id, `twins` holds the two and this fails.
pg_status pg_order_by_id(const int64_t *id, int64_t count, int32_t **order, int64_t twins[2]);

#endif
