// Seconds for each near-empty OpenMP task, in 64 chains of dependent ones: tasks COUNT
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

enum { CHAINS = 64, ROUNDS = 5 };

static struct { _Alignas(64) double value; } counters[CHAINS];

static double time_tasks(long count) {
    double start = omp_get_wtime();
#pragma omp parallel
#pragma omp single
    for (long t = 0; t < count; t++) {
        double *counter = &counters[t % CHAINS].value;
#pragma omp task depend(inout : *counter)
        *counter += 1;
    }
    return (omp_get_wtime() - start) / (double)count;
}

int main(int argc, char **argv) {
    if (argc != 2) return 2;
    long count = atol(argv[1]);
    double least = 1e9, total = 0;
    for (int round = 0; round < ROUNDS; round++) {
        double seconds = time_tasks(count);
        if (seconds < least) least = seconds;
    }
    for (int chain = 0; chain < CHAINS; chain++) total += counters[chain].value;
    printf("%g OpenMP tasks, gcc %s\n", least, __VERSION__);
    return total != (double)(ROUNDS * count);
}
