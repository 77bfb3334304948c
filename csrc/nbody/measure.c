#include "nbody/engine.h"

pg_status pg_engine_measure(pg_engine *engine, pg_measurement *found) {
    pg_system *system = &engine->system;
    engine->is_measured = true;
    PG_TRY(pg_engine_forces(engine, true));
    found->pairs = engine->totals;
    pg_kernel *kernel;
    PG_TRY(pg_system_kernel(system, "bodies/survey", "measure", &kernel));
    cell_values values = pg_cell_values(system);
    PG_TRY(PG_LAUNCH(system->place, kernel, system->groups, values,
                     pg_field_buffer(system, PG_POSITION), pg_field_buffer(system, PG_IMAGE),
                     pg_field_buffer(system, PG_VELOCITY), pg_field_buffer(system, PG_MASS),
                     system->partials.buffer));
    return pg_system_add_up(system, system->partials.buffer, system->groups, MOTION_SUMS,
                            found->motion);
}
