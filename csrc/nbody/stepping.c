// The integrators, and the loop over steps.
#include "base/clock.h"
#include "nbody/engine.h"

const char *const pg_integrator_names[] = {"verlet", "yoshida4", "euler", "taylor", NULL};

static pg_status kick(pg_engine *engine, double dt, bool tallied) {
    PG_TRY(pg_engine_quick_forces(engine, tallied));
    return pg_engine_kick(engine, dt);
}

static pg_status verlet(pg_engine *engine, double dt, bool tallied) {
    PG_TRY(kick(engine, dt / 2, false));
    PG_TRY(pg_engine_drift(engine, dt));
    return kick(engine, dt / 2, tallied);
}

// Three Verlet steps, the middle one backwards, whose third-order errors cancel.
static pg_status yoshida4(pg_engine *engine, double dt, bool tallied) {
    const double outer = 1 / (2 - cbrt(2.0));
    PG_TRY(verlet(engine, outer * dt, false));
    PG_TRY(verlet(engine, (1 - 2 * outer) * dt, false));
    return verlet(engine, outer * dt, tallied);
}

static pg_status euler(pg_engine *engine, double dt) {
    PG_TRY(kick(engine, dt, false));
    return pg_engine_drift(engine, dt);
}

// Verlet, but with the old forces for the second kick as well.
static pg_status taylor(pg_engine *engine, double dt) {
    PG_TRY(kick(engine, dt / 2, false));
    PG_TRY(pg_engine_drift(engine, dt));
    return pg_engine_kick(engine, dt / 2);
}

static pg_status take_step(pg_engine *engine, bool tallied) {
    switch (engine->integrator) {
    case PG_YOSHIDA4: return yoshida4(engine, engine->dt, tallied);
    case PG_EULER: return euler(engine, engine->dt);
    case PG_TAYLOR: return taylor(engine, engine->dt);
    default: return verlet(engine, engine->dt, tallied);
    }
}

// Totals at the last step save finding the forces again for a measurement.
static pg_status take_batch(pg_engine *engine, int64_t *remaining) {
    for (int64_t k = 0; k<engine->batch && * remaining> 0 && !pg_engine_has_fault(engine); k++) {
        PG_TRY(take_step(engine, *remaining == 1 && engine->is_measured));
        engine->step++, --*remaining;
    }
    return PG_OK;
}

// The clock decides only when the caller gets a turn, never what is computed.
pg_status pg_engine_run(pg_engine *engine, int64_t *remaining) {
    const double turn = 0.05, start = pg_clock();
    if (*remaining > 0) PG_TRY(pg_engine_forces(engine, false));
    for (double now = start; *remaining > 0 && now - start < turn;) {
        const bool is_whole = *remaining >= engine->batch;
        PG_TRY(pg_engine_end_motion(engine, take_batch(engine, remaining)));
        const double before = now;
        now = pg_clock();
        if (is_whole && now - before < turn / 4) engine->batch *= 2;
        if (now - before > turn)
            engine->batch = (int64_t)ceil((double)engine->batch * turn / (now - before) / 2);
    }
    if (*remaining == 0) engine->is_measured = false;
    return PG_OK;
}
