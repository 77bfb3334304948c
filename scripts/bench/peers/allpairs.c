// allpairs CELLS: Lennard-Jones forces between all bodies of a cubic lattice, as a careful user
// would write them for OpenMP and the compiler's vectoriser. Prints the best of five passes.
#include <math.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    float *x, *y, *z;
} vectors;

static vectors new_vectors(int count) {
    size_t padded = ((size_t)count + 15) / 16 * 16;
    float *all = aligned_alloc(64, 3 * padded * sizeof(float));
    if (!all) abort();
    return (vectors){all, all + padded, all + 2 * padded};
}

static void find_forces(int count, vectors at, vectors force) {
#pragma omp parallel for
    for (int body = 0; body < count; body++) {
        const float x = at.x[body], y = at.y[body], z = at.z[body];
        float along_x = 0, along_y = 0, along_z = 0;
#pragma omp simd reduction(+ : along_x, along_y, along_z)
        for (int other = 0; other < count; other++) {
            float dx = x - at.x[other], dy = y - at.y[other], dz = z - at.z[other];
            float square = dx * dx + dy * dy + dz * dz;
            float inverse = square > 0 ? 1 / square : 0;
            float sixth = inverse * inverse * inverse;
            float push = (12 * sixth - 6) * sixth * inverse;
            along_x += push * dx;
            along_y += push * dy;
            along_z += push * dz;
        }
        force.x[body] = along_x;
        force.y[body] = along_y;
        force.z[body] = along_z;
    }
}

int main(int argc, char **argv) {
    if (argc != 2) return 2;
    int cells = atoi(argv[1]), count = cells * cells * cells;
    vectors at = new_vectors(count), force = new_vectors(count);
    for (int body = 0; body < count; body++) {
        at.x[body] = body % cells;
        at.y[body] = body / cells % cells;
        at.z[body] = body / cells / cells;
    }
    double best = 1e30;
    for (int pass = 0; pass < 5; pass++) {
        double start = omp_get_wtime();
        find_forces(count, at, force);
        best = fmin(best, omp_get_wtime() - start);
    }
    printf("force on a corner: %g %g %g\n", force.x[0], force.y[0], force.z[0]);
    printf("%g C + OpenMP, -Ofast -march=native, cc " __VERSION__ "\n", best);
}
