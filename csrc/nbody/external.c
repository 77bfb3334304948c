#include "nbody/external.h"

#include "control/values.h"

pg_status pg_external_create(pg_external *external, pg_system *system, const char *text,
                             const double *parameters, size_t parameter_count, int value_count) {
    *external = (pg_external){.value_count = value_count};
    const bool is_narrow = system->precision == PG_SINGLE;
    const size_t size = is_narrow ? sizeof(f32) : sizeof(f64);
    PG_TRY(pg_room_reserve(system, &external->parameters, parameter_count * size));
    for (size_t k = 0; k < parameter_count; k++) {
        const scalar number = to_scalar(parameters[k]);
        PG_TRY(pg_place_write(system->place, external->parameters.buffer, k * size,
                              is_narrow ? (const void *)&number.narrow : &number.wide, size));
    }
    const pg_source source = {"control/field", is_narrow ? "single" : "double", text};
    return pg_place_kernel(system->place, &source, "add_field", &external->kernel);
}

pg_status pg_external_add(const pg_external *external, pg_system *system, double *energy) {
    if (!external->kernel) return PG_OK;
    external_values values = {.cell = pg_cell_values(system),
                              .first_value = system->value_count - external->value_count,
                              .is_periodic = pg_is_periodic(&system->cell),
                              .tallied = energy != NULL};
    for (int k = 0; k < 3; k++) values.origin[k] = to_scalar(system->cell.origin[k]);
    PG_TRY(PG_LAUNCH(system->place, external->kernel, system->groups, values,
                     pg_field_buffer(system, PG_FORCE), pg_field_buffer(system, PG_POSITION),
                     pg_field_buffer(system, PG_VALUES), external->parameters.buffer,
                     system->partials.buffer));
    if (!energy) return PG_OK;
    double own;
    PG_TRY(pg_system_add_up(system, system->partials.buffer, system->groups, 1, &own));
    *energy += own;
    return PG_OK;
}
