// STREAM's triad in C with OpenMP.
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
    long n = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
    double *restrict a = aligned_alloc(64, 3 * n * sizeof *a), *restrict b = a + n,
                     *restrict c = b + n;
    if (!a) return 1;
#pragma omp parallel for
    for (long i = 0; i < n; i++) a[i] = 0, b[i] = 1, c[i] = 2;
    double best = 1e9;
    for (int round = 0; round < 6; round++) {
        double start = omp_get_wtime();
#pragma omp parallel for
        for (long i = 0; i < n; i++) a[i] = b[i] + 3 * c[i];
        double seconds = omp_get_wtime() - start;
        if (seconds < best) best = seconds;
    }
    int wrong = a[n / 2] != 7;
    free(a);
    printf("%g C + OpenMP, gcc %d\n", best, __GNUC__);
    return wrong;
}
