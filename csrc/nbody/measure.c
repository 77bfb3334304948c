#include "nbody/engine.h"

pg_status pg_engine_measure(pg_engine *engine, pg_measurement *found) {
    pg_system *system = &engine->system;
    engine->is_measured = true;
    PG_TRY(pg_engine_forces(engine, true));
    found->pairs = engine->totals;
    pg_kernel *kernel;
    PG_TRY(pg_system_kernel(system, "bodies/survey", "measure", &kernel));
    const double mass_unit = engine->law.mass_unit > 0 ? engine->law.mass_unit : 1;
    measure_values values = {pg_cell_values(system), to_scalar(1 / mass_unit)};
    PG_TRY(PG_LAUNCH(system->place, kernel, system->groups, values,
                     pg_field_buffer(system, PG_POSITION), pg_field_buffer(system, PG_IMAGE),
                     pg_field_buffer(system, PG_VELOCITY), pg_field_buffer(system, PG_MASS),
                     system->partials.buffer));
    PG_TRY(pg_system_add_up(system, system->partials.buffer, system->groups, MOTION_SUMS,
                            found->motion));
    for (int k = 0; k < MOTION_SUMS; k++) found->motion[k] *= mass_unit;
    return PG_OK;
}
