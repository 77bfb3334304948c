// 4 epsilon ((sigma / r)^12 - (sigma / r)^6), with a strength of 48 epsilon / sigma^2.
#ifndef LAWS_LENNARD_JONES_H
#define LAWS_LENNARD_JONES_H

#include "laws/law.h"

#define LAW_PARAMETERS 1 // sigma^2
#define LAW_VALUES 0

INLINE interaction law(realv r2, const realv *p, MAYBE_UNUSED const realv *mine,
                       MAYBE_UNUSED const realv *theirs) {
    realv s2 = p[0] / r2, s4 = s2 * s2, s6 = s4 * s2;
    return (interaction){s4 * s4 * (s6 - (real)0.5), p[0] * ((real)1 / 12) * s6 * (s6 - 1)};
}

#endif
