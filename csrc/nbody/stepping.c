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

// The step's first kick then uses the forces from before the scaling, as if it had come first.
static pg_status rescale_cell(pg_engine *engine) {
    PG_TRY(pg_engine_quick_forces(engine, true));
    PG_TRY(pg_engine_settle(engine));
    const double *virial = engine->totals.of + TALLY_VIRIAL;
    return pg_apply_barostat(&engine->control, &engine->system, engine->step, engine->dt,
                             virial[0] + virial[1] + virial[2]);
}

static pg_status baoab(pg_engine *engine, double dt, bool tallied) {
    PG_TRY(kick(engine, dt / 2, false));
    PG_TRY(pg_engine_drift(engine, dt / 2));
    PG_TRY(pg_apply_langevin(&engine->control, &engine->system, engine->step, dt));
    PG_TRY(pg_engine_drift(engine, dt / 2));
    return kick(engine, dt / 2, tallied);
}

static pg_status controlled_step(pg_engine *engine, bool tallied) {
    const pg_control *control = &engine->control;
    if (pg_barostat_is_due(control, engine->step)) PG_TRY(rescale_cell(engine));
    tallied |= pg_barostat_is_due(control, engine->step + 1);
    if (control->thermostat == PG_LANGEVIN) return baoab(engine, engine->dt, tallied);
    PG_TRY(pg_engine_settle(engine));
    PG_TRY(pg_apply_bussi(control, &engine->system, engine->step, engine->dt));
    return verlet(engine, engine->dt, tallied);
}

static pg_status take_step(pg_engine *engine, bool tallied) {
    if (engine->control.thermostat != PG_NO_THERMOSTAT) return controlled_step(engine, tallied);
    switch (engine->integrator) {
    case PG_YOSHIDA4: return yoshida4(engine, engine->dt, tallied);
    case PG_EULER: return euler(engine, engine->dt);
    case PG_TAYLOR: return taylor(engine, engine->dt);
    default: return verlet(engine, engine->dt, tallied);
    }
}

// Totals at the last step save finding the forces again for a measurement.
static pg_status take_batch(pg_engine *engine, int64_t *remaining) {
    for (int64_t k = 0; *remaining > 0 && k < engine->batch && !pg_engine_has_fault(engine); k++) {
        PG_TRY(take_step(engine, *remaining == 1 && engine->is_measured));
        engine->step++, --*remaining;
    }
    return PG_OK;
}

// The clock decides only when the caller gets a turn, never what is computed.
pg_status pg_engine_run(pg_engine *engine, int64_t *remaining) {
    const double turn = 0.05, start = pg_clock();
    if (*remaining > 0) PG_TRY(pg_engine_forces(engine, false));
    for (double now = 0; *remaining > 0 && now < turn;) {
        const bool is_whole = *remaining >= engine->batch;
        PG_TRY(pg_engine_end_motion(engine, take_batch(engine, remaining)));
        const double before = now;
        now = pg_clock() - start;
        pg_ranks_combine(engine->system.ranks, &now, 1, PG_MAX);
        if (is_whole && now - before < turn / 4) engine->batch *= 2;
        if (now - before > turn)
            engine->batch = (int64_t)ceil((double)engine->batch * turn / (now - before) / 2);
    }
    if (*remaining == 0) engine->is_measured = false;
    return PG_OK;
}
