#include "kernel/specialization.h"

#include <stdio.h>

void pg_program_free(pg_program *program) {
    if (!program) return;
    for (int k = 0; k < program->site_count; k++) free(program->sites[k]);
    free((void *)program->sites);
    free((void *)program->kernels);
    free(program->stages);
    free(program->text);
    free(program);
}

void pg_specialization_release(pg_specialization *specialization) {
    if (!specialization || !pg_release(&specialization->references)) return;
    for (pg_program *program = specialization->programs, *next; program; program = next) {
        next = program->next;
        pg_program_free(program);
    }
    free(specialization->label);
    free(specialization->steps);
    free(specialization->registers);
    free(specialization->assumptions);
    free(specialization->regions);
    free(specialization);
}

pg_status pg_program_kernels(const pg_program *program, pg_place *place,
                             _Atomic(pg_kernel *) **kernels) {
    const pg_device *device = pg_place_device(place);
    *kernels = program->kernels + device->index * (program->stage_count + 1);
    if ((*kernels)[0]) return PG_OK;
    pg_source source = {.variant = device->f64 ? NULL : "single", .text = program->text};
    // The driver comes last, so that having it means having all.
    for (int k = program->stage_count; k >= 0; k--) {
        char stage[32];
        snprintf(stage, sizeof stage, "stage_%d", k);
        pg_kernel *kernel;
        PG_TRY(pg_place_kernel(place, &source, k > 0 ? stage : "driver", &kernel));
        (*kernels)[k] = kernel;
    }
    return PG_OK;
}
