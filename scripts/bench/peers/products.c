// Small f32 matrix products with libxsmm, on every thread.
//     products shop COUNT      each item fills two private 64 x 64 matrices and multiplies them
//     products batch COUNT SIDE   the products of two batches of random matrices
#include <libxsmm.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { SHOPPER_SIDE = 64, SHOPPER_ELEMENTS = SHOPPER_SIDE * SHOPPER_SIDE, HUGE_PAGE = 2 << 20 };

// libxsmm is column-major, so it is given the factors in the other order.
static void shop(libxsmm_smmfunction multiply, long count) {
#pragma omp parallel for
    for (long shopper = 0; shopper < count; shopper++) {
        _Alignas(64) float left[SHOPPER_ELEMENTS], right[SHOPPER_ELEMENTS], out[SHOPPER_ELEMENTS];
        for (int k = 0; k < SHOPPER_ELEMENTS; k++) left[k] = 123;
        for (int k = 0; k < SHOPPER_ELEMENTS; k++) right[k] = 456;
        multiply(right, left, out);
    }
}

// On huge pages, as perigee's arrays are.
static float *random_batch(long elements) {
    size_t bytes = (elements * sizeof(float) / HUGE_PAGE + 1) * HUGE_PAGE;
    float *batch = aligned_alloc(HUGE_PAGE, bytes);
    if (!batch) abort();
    madvise(batch, bytes, MADV_HUGEPAGE);
    for (long k = 0; k < elements; k++) batch[k] = (float)drand48();
    return batch;
}

int main(int argc, char **argv) {
    if (argc < 3) return 2;
    int shopping = strcmp(argv[1], "shop") == 0;
    long count = strtol(argv[2], NULL, 10);
    int side = argc > 3 ? (int)strtol(argv[3], NULL, 10) : SHOPPER_SIDE;
    long size = (long)side * side, elements = shopping ? 0 : count * size;
    float *left = random_batch(elements), *right = random_batch(elements);
    float *out = random_batch(elements);

    const float alpha = 1, beta = 0;
    const int no_prefetch = LIBXSMM_GEMM_PREFETCH_NONE;
    libxsmm_smmfunction multiply =
        libxsmm_smmdispatch(side, side, side, NULL, NULL, NULL, &alpha, &beta, NULL, &no_prefetch);
    if (!multiply) abort();

    double least = 1e9;
    for (int round = 0; round < 6; round++) {
        double start = omp_get_wtime();
        if (shopping) {
            shop(multiply, count);
        } else {
#pragma omp parallel for
            for (long k = 0; k < count; k++)
                multiply(right + k * size, left + k * size, out + k * size);
        }
        double seconds = omp_get_wtime() - start;
        if (seconds < least) least = seconds;
    }
    printf("%g libxsmm %d.%d\n", least, LIBXSMM_VERSION_MAJOR, LIBXSMM_VERSION_MINOR);
    free(left);
    free(right);
    free(out);
    return 0;
}
