/* Replays test/vectors.bin: from each recorded state, one step of the C code must give what Python gave.
 * The file holds four 32-bit numbers (format version, vector count, floats in and out), the parameters,
 * a tolerance for each output, and then the vectors.
 */
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "bisam.h"

#ifdef CORTEX_M4
void stopwatch_start(void);
void stopwatch_stop(void);
#else
#define stopwatch_start()
#define stopwatch_stop()
#endif

/* A vector is `given`, a state, and then the expected `got` and next state. It is read in pieces, to spare RAM. */
static struct {
    bisam_raw raw;
    bisam_command command;
} given;
static float got[2 * BISAM_JOINT_COUNT]; /* targets, then counts */

enum { OUTPUT_COUNT = 2 * BISAM_JOINT_COUNT + BISAM_STATE_SIZE };

static bisam_params params;
static bisam_state state;
static bisam_sensors sensors;
static bisam_output output;
static float tolerance[OUTPUT_COUNT];

static int step(FILE *file) {
    bisam_init(&state);
    if (!fread(&given, sizeof given, 1, file) || !fread(state.memory[state.current], sizeof state.memory[0], 1, file))
        return 0;
    stopwatch_start();
    bisam_sensors_from_raw(&given.raw, 0.0f, &sensors);
    bisam_step(&state, &params, &sensors, &given.command, &output);
    bisam_counts_from_targets(output.target, got + BISAM_JOINT_COUNT);
    stopwatch_stop();
    memcpy(got, output.target, sizeof output.target);
    return 1;
}

int main(void) {
    FILE *file = fopen("test/vectors.bin", "rb");
    uint32_t header[4];
    unsigned long done = 0, failed = 0;
    float worst_rad = 0.0f;
    int i;
    if (!file || !fread(header, sizeof header, 1, file) || header[0] != 1 ||
        header[2] * 4 != sizeof given + sizeof state.memory[0] || header[3] != OUTPUT_COUNT ||
        !fread(&params, sizeof params, 1, file) || !fread(tolerance, sizeof tolerance, 1, file)) {
        puts("FAILED: test/vectors.bin is missing or belongs to another controller");
        return 1;
    }
    for (; step(file); done++) {
        int wrong = -1;
        for (i = 0; i < OUTPUT_COUNT; i++) {
            float value = i < 2 * BISAM_JOINT_COUNT ? got[i] : state.memory[state.current][i - 2 * BISAM_JOINT_COUNT];
            float expected, error = fread(&expected, sizeof expected, 1, file) ? fabsf(value - expected) : INFINITY;
            if (wrong < 0 && !(error <= tolerance[i])) wrong = i;
            if (i < BISAM_JOINT_COUNT && error > worst_rad) worst_rad = error;
        }
        if (wrong >= 0 && failed++ < 5) printf("vector %lu differs in output %d\n", done, wrong);
    }
    failed += done != header[1] || !done;
    printf("%s: %lu of %lu vectors replayed, %lu wrong; largest target error %lu nrad\n", failed ? "FAILED" : "passed",
           done, (unsigned long)header[1], failed, (unsigned long)((worst_rad < 1.0f ? worst_rad : 1.0f) * 1e9f));
    return failed != 0;
}
