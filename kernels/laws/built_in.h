// The law that a variant names. A law written in Lua has been defined before this is included.
#ifdef WITH_lennard_jones
#include "laws/lennard_jones.h"
#endif
#ifdef WITH_gravity
#include "laws/gravity.h"
#endif
