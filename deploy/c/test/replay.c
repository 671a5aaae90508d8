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

typedef struct {
    bisam_raw raw;
    bisam_command command;
    float state[BISAM_STATE_SIZE];
} inputs;

typedef struct {
    float target[BISAM_JOINT_COUNT], counts[BISAM_JOINT_COUNT], state[BISAM_STATE_SIZE];
} outputs;

enum { OUTPUT_COUNT = sizeof(outputs) / sizeof(float) };

static bisam_params params;
static bisam_state state;
static bisam_sensors sensors;
static bisam_output output;
static inputs given;
static outputs got;
static float expected[OUTPUT_COUNT], tolerance[OUTPUT_COUNT];

static void step(void) {
    bisam_init(&state);
    memcpy(state.memory[state.current], given.state, sizeof given.state);
    stopwatch_start();
    bisam_sensors_from_raw(&given.raw, 0.0f, &sensors);
    bisam_step(&state, &params, &sensors, &given.command, &output);
    bisam_counts_from_targets(output.target, got.counts);
    stopwatch_stop();
    memcpy(got.target, output.target, sizeof got.target);
    memcpy(got.state, state.memory[state.current], sizeof got.state);
}

int main(void) {
    FILE *file = fopen("test/vectors.bin", "rb");
    uint32_t header[4];
    unsigned long done = 0, failed = 0;
    float worst_rad = 0.0f;
    int i;
    if (!file || !fread(header, sizeof header, 1, file) || header[0] != 1 || header[2] * 4 != sizeof given ||
        header[3] != OUTPUT_COUNT || !fread(&params, sizeof params, 1, file) ||
        !fread(tolerance, sizeof tolerance, 1, file)) {
        puts("FAILED: test/vectors.bin is missing or belongs to another controller");
        return 1;
    }
    for (; fread(&given, sizeof given, 1, file) && fread(expected, sizeof expected, 1, file); done++) {
        int wrong = -1;
        step();
        for (i = OUTPUT_COUNT - 1; i >= 0; i--) {
            float error = fabsf(((const float *)&got)[i] - expected[i]);
            if (!(error <= tolerance[i])) wrong = i;
            if (i < BISAM_JOINT_COUNT && error > worst_rad) worst_rad = error;
        }
        if (wrong >= 0 && failed++ < 5) printf("vector %lu differs in output %d\n", done, wrong);
    }
    failed += done != header[1] || !done;
    printf("%s: %lu of %lu vectors replayed, %lu wrong; largest target error %lu nrad\n", failed ? "FAILED" : "passed",
           done, (unsigned long)header[1], failed, (unsigned long)((worst_rad < 1.0f ? worst_rad : 1.0f) * 1e9f));
    return failed != 0;
}
