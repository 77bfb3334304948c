// Spheres in parallel projection. A first pass finds the nearest sphere at each sample, so that a
// second shades only what is seen, and can darken it by how much stands around it.
#include <float.h>
#include <string.h>

#include "backend/cpu/threads.h"
#include "base/memory.h"
#include "io/picture.h"

enum { SAMPLES = 2, PROBES = 63, NOTHING = -1, EDGE = -2 }; // SAMPLES along each side of a pixel

enum { BAND_ROWS = 16 }; // of pixels, which a thread shades at a time

// More samples than this take minutes to draw, and cannot make a picture worth the wait.
static const double MOST_SAMPLES_DRAWN = 2e10;

// Lengths here are in samples: x to the right, y down and z towards the viewer.
typedef struct {
    double x, y, z, radius;
} sphere;

typedef struct {
    const pg_scene *scene;
    double axis[3][3], centre[3], scale;
    int64_t width, height;
    float *depth;
    int32_t *owner;
    double nearest, farthest;
    int64_t top, bottom; // the rows that are being drawn
} canvas;

// NaN gives `low`. Unlike fmin and fmax, it needs no call.
static double within(double value, double low, double high) {
    value = value > low ? value : low;
    return value < high ? value : high;
}

static double distance(const double *a, const double *b) {
    double apart[3] = {a[0] - b[0], a[1] - b[1], a[2] - b[2]};
    return sqrt(pg_dot3(apart, apart));
}

static int compare(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(double *values, int count) {
    qsort(values, count, sizeof *values, compare);
    return values[(count - 1) / 2];
}

// One of PROBES bodies, spread by the golden ratio so as not to fall in step with a lattice.
static const double *probe(const double *position, int64_t count, int k) {
    return position + 3 * (int64_t)(fmod(k * 0.6180339887498949, 1) * (double)count);
}

double pg_typical_spacing(const double *position, int64_t count) {
    double nearest[PROBES];
    for (int k = 0; k < PROBES; k++) {
        const double *from = probe(position, count, k);
        nearest[k] = INFINITY;
        for (int64_t j = 0; j < count; j++) {
            if (fabs(position[3 * j] - from[0]) >= nearest[k]) continue;
            double apart = distance(from, position + 3 * j);
            if (apart > 0 && apart < nearest[k]) nearest[k] = apart;
        }
    }
    double typical = median(nearest, PROBES);
    return isfinite(typical) ? typical : 1;
}

static sphere project(const canvas *view, const double point[3], double radius) {
    double at[3];
    for (int d = 0; d < 3; d++)
        at[d] = (pg_dot3(view->axis[d], point) - view->centre[d]) * view->scale;
    return (sphere){at[0] + 0.5 * (double)view->width, at[1] + 0.5 * (double)view->height, at[2],
                    radius * view->scale};
}

// A body too small for a sample is still shown.
static sphere project_body(const canvas *view, int64_t i) {
    const pg_scene *scene = view->scene;
    sphere ball = project(view, scene->position + 3 * i, scene->radius[i]);
    ball.radius = within(ball.radius, 1, INFINITY);
    return ball;
}

static void corner_of(const pg_cell *cell, int bits, double corner[3]) {
    memcpy(corner, cell->origin, sizeof cell->origin);
    pg_cell_shift(cell, (double[3]){bits & 1, bits >> 1 & 1, bits >> 2 & 1}, corner);
}

static void include(const canvas *view, const double *point, double radius, double low[3],
                    double high[3]) {
    for (int d = 0; d < 3; d++) {
        double along = pg_dot3(view->axis[d], point);
        low[d] = fmin(low[d], along - radius);
        high[d] = fmax(high[d], along + radius);
    }
}

// A few bodies that have left a crowd in open space would shrink the crowd to a dot.
static double crowd_reach(const pg_scene *scene, double middle[3]) {
    if (scene->cell || scene->count < 100) return INFINITY;
    double values[PROBES];
    for (int d = 0; d < 3; d++) {
        for (int k = 0; k < PROBES; k++) values[k] = probe(scene->position, scene->count, k)[d];
        middle[d] = median(values, PROBES);
    }
    for (int k = 0; k < PROBES; k++)
        values[k] = distance(middle, probe(scene->position, scene->count, k));
    qsort(values, PROBES, sizeof *values, compare);
    return 3 * values[PROBES * 3 / 4];
}

static void aim(canvas *view) {
    const pg_scene *scene = view->scene;
    double turn = scene->azimuth * M_PI / 180, lift = scene->elevation * M_PI / 180;
    double toward[3] = {cos(lift) * sin(turn), -cos(lift) * cos(turn), sin(lift)};
    memcpy(view->axis[0], (double[3]){cos(turn), sin(turn), 0}, sizeof toward);
    memcpy(view->axis[2], toward, sizeof toward);
    pg_cross3(view->axis[0], toward, view->axis[1]);

    double low[3] = {INFINITY, INFINITY, INFINITY}, high[3] = {-INFINITY, -INFINITY, -INFINITY};
    double middle[3] = {0}, reach = crowd_reach(scene, middle), corner[3];
    for (int64_t i = 0; i < scene->count; i++)
        if (distance(scene->position + 3 * i, middle) <= reach)
            include(view, scene->position + 3 * i, scene->radius[i], low, high);
    for (int bits = 0; bits < 8 && scene->cell; bits++) {
        corner_of(scene->cell, bits, corner);
        include(view, corner, 0, low, high);
    }
    for (int d = 0; d < 3; d++) view->centre[d] = (low[d] + high[d]) / 2;
    view->scale =
        0.94 * scene->zoom *
        fmin((double)view->width / (high[0] - low[0]), (double)view->height / (high[1] - low[1]));
    view->nearest = (high[2] - view->centre[2]) * view->scale;
    view->farthest = -view->nearest;
}

static int64_t clamp(double value, int64_t most) { return (int64_t)within(value, 0, (double)most); }

static void draw(const canvas *view, sphere ball, int32_t owner) {
    int64_t left = clamp(ball.x - ball.radius, view->width),
            right = clamp(ball.x + ball.radius + 1, view->width);
    int64_t top = clamp(ball.y - ball.radius, view->height),
            bottom = clamp(ball.y + ball.radius + 1, view->bottom);
    float front = (float)(ball.z + ball.radius);
    for (int64_t y = top > view->top ? top : view->top; y < bottom; y++) {
        double dy = (double)y + 0.5 - ball.y, chord = ball.radius * ball.radius - dy * dy;
        for (int64_t x = left; x < right; x++) {
            int64_t at = y * view->width + x;
            if (view->depth[at] >= front) continue;
            double dx = (double)x + 0.5 - ball.x, height = chord - dx * dx;
            if (!(height >= 0) || ball.z + sqrt(height) <= view->depth[at]) continue;
            view->depth[at] = (float)(ball.z + sqrt(height));
            view->owner[at] = owner;
        }
    }
}

// An edge is a row of small spheres.
static void draw_edge(const canvas *view, int from, int to) {
    double ends[2][3];
    corner_of(view->scene->cell, from, ends[0]);
    corner_of(view->scene->cell, to, ends[1]);
    sphere a = project(view, ends[0], 0), b = project(view, ends[1], 0);
    int64_t steps = 1 + clamp(hypot(b.x - a.x, b.y - a.y), 1 << 20);
    for (int64_t k = 0; k <= steps; k++) {
        double t = (double)k / (double)steps, radius = 1 + (double)view->width / 1500;
        draw(view,
             (sphere){a.x + t * (b.x - a.x), a.y + t * (b.y - a.y), a.z + t * (b.z - a.z), radius},
             EDGE);
    }
}

// The share of nearby samples that stand well in front of this one.
static double occlusion(const canvas *view, int64_t x, int64_t y, double radius) {
    static const double around[][2] = {{0.3, 0.1}, {-0.2, 0.5}, {-0.7, -0.2}, {0.3, -0.8},
                                       {1.0, 0.4}, {-0.5, 1.1}, {-1.2, -0.7}, {0.9, -1.2},
                                       {1.1, 1.3}, {-1.6, 0.8}, {-0.4, -1.9}, {2.0, -0.5}};
    const size_t count = PG_COUNT_OF(around);
    double depth = view->depth[y * view->width + x], covered = 0;
    for (size_t k = 0; k < count; k++) {
        int64_t u = clamp((double)x + around[k][0] * radius, view->width - 1);
        int64_t v = clamp((double)y + around[k][1] * radius, view->height - 1);
        covered += within(view->depth[v * view->width + u] - depth, 0, 2 * radius);
    }
    return covered / (2 * radius * (double)count);
}

static double fortieth_power(double x) {
    double square = x * x, fifth = square * square * x, tenth = fifth * fifth;
    return tenth * tenth * (tenth * tenth);
}

static void shade(const canvas *view, int64_t x, int64_t y, double sum[3]) {
    static const double light[3] = {-0.42, -0.54, 0.73}, halfway[3] = {-0.226, -0.290, 0.930};
    int64_t at = y * view->width + x;
    int32_t owner = view->owner[at];
    pg_color back = view->scene->background,
             color = owner == EDGE ? (pg_color){110, 116, 128} : back;
    double diffuse = 1, shine = 0, haze = 0;
    if (owner >= 0) {
        sphere ball = project_body(view, owner);
        double normal[3] = {((double)x + 0.5 - ball.x) / ball.radius,
                            ((double)y + 0.5 - ball.y) / ball.radius, 0};
        normal[2] = sqrt(within(1 - pg_dot3(normal, normal), 0, 1));
        double open = 1 - 0.7 * occlusion(view, x, y, ball.radius);
        color = view->scene->color[owner];
        diffuse = open * (0.3 + 0.2 * normal[2] + 0.62 * within(pg_dot3(normal, light), 0, 1));
        shine = open * 110 * fortieth_power(within(pg_dot3(normal, halfway), 0, 1));
        haze = 0.25 * within((view->nearest - ball.z) / (view->nearest - view->farthest), 0, 1);
    }
    sum[0] += (1 - haze) * (color.red * diffuse + shine) + haze * back.red;
    sum[1] += (1 - haze) * (color.green * diffuse + shine) + haze * back.green;
    sum[2] += (1 - haze) * (color.blue * diffuse + shine) + haze * back.blue;
}

static pg_status check_effort(const canvas *view) {
    double samples = (double)(view->width * view->height), drawn = 0;
    for (int64_t i = 0; i < view->scene->count; i++) {
        sphere ball = project_body(view, i);
        drawn += (double)(clamp(ball.x + ball.radius, view->width) -
                          clamp(ball.x - ball.radius, view->width)) *
                 (double)(clamp(ball.y + ball.radius, view->height) -
                          clamp(ball.y - ball.radius, view->height));
    }
    if (drawn > MOST_SAMPLES_DRAWN)
        return pg_fail(PG_INVALID,
                       "the spheres cover the picture %.0f times over; give a smaller radius",
                       drawn / samples);
    return PG_OK;
}

static void draw_band(const pg_argument *arguments, size_t band, size_t bands) {
    canvas part = *(const canvas *)arguments[0].pointer, *view = &part;
    part.top = part.height * (int64_t)band / (int64_t)bands;
    part.bottom = part.height * (int64_t)(band + 1) / (int64_t)bands;
    for (int64_t at = part.top * part.width; at < part.bottom * part.width; at++) {
        view->depth[at] = -FLT_MAX;
        view->owner[at] = NOTHING;
    }
    for (int64_t i = 0; i < view->scene->count; i++) draw(view, project_body(view, i), (int32_t)i);
    for (int corner = 0; corner < 8 && view->scene->cell; corner++)
        for (int bit = 1; bit < 8; bit *= 2)
            if (!(corner & bit)) draw_edge(view, corner, corner | bit);
}

static pg_color shade_pixel(const canvas *view, int64_t x, int64_t y) {
    double sum[3] = {0};
    for (int k = 0; k < SAMPLES * SAMPLES; k++)
        shade(view, SAMPLES * x + k % SAMPLES, SAMPLES * y + k / SAMPLES, sum);
    for (int c = 0; c < 3; c++) sum[c] = within(sum[c] / (SAMPLES * SAMPLES) + 0.5, 0, 255);
    return (pg_color){(uint8_t)sum[0], (uint8_t)sum[1], (uint8_t)sum[2]};
}

static void shade_band(const pg_argument *arguments, size_t band, size_t bands) {
    const pg_picture *picture = arguments[1].pointer;
    int64_t end = picture->height * (int64_t)(band + 1) / (int64_t)bands;
    for (int64_t y = picture->height * (int64_t)band / (int64_t)bands; y < end; y++)
        for (int64_t x = 0; x < picture->width; x++)
            picture->pixels[y * picture->width + x] = shade_pixel(arguments[0].pointer, x, y);
}

pg_status pg_render(const pg_scene *scene, const pg_picture *picture, int threads) {
    canvas view = {
        .scene = scene, .width = SAMPLES * picture->width, .height = SAMPLES * picture->height};
    aim(&view);
    pg_status status = PG_NEW(view.depth, view.width * view.height);
    if (status == PG_OK) status = PG_NEW(view.owner, view.width * view.height);
    if (status == PG_OK) status = check_effort(&view);
    if (status == PG_OK) {
        const pg_argument arguments[] = {{&view, 0}, {(void *)picture, 0}};
        pg_run_groups(draw_band, arguments, (size_t)threads, threads);
        pg_run_groups(shade_band, arguments, (size_t)picture->height / BAND_ROWS + 1, threads);
    }
    free(view.depth);
    free(view.owner);
    return status;
}
