#include "onboard.h"

#include <float.h>

#include "board.h"

#define NEVER_READ_S 1000.0f

bisam_command onboard_command;
bisam_output onboard_output;
static bisam_state state;
static bisam_raw last_good;
static float age_s, unwritten_s, marked_velocity[3];

/* Each tick marks the velocity by changing its last bits, so that writing the same value again shows too. */
static void expire_velocity(void) {
    float *velocity = onboard_command.velocity;
    int axis;
    unwritten_s += 1.0f / BISAM_RATE_HZ;
    for (axis = 0; axis < 3; axis++)
        if (velocity[axis] != marked_velocity[axis]) unwritten_s = 0.0f;
    for (axis = 0; axis < 3; axis++) {
        marked_velocity[axis] = unwritten_s < ONBOARD_COMMAND_TIMEOUT_S ? velocity[axis] * (1.0f - FLT_EPSILON) : 0.0f;
        velocity[axis] = marked_velocity[axis];
    }
}

void onboard_start(void) {
    bisam_init(&state);
    age_s = NEVER_READ_S;
}

void onboard_tick(void) {
    bisam_raw raw = last_good;
    bisam_sensors sensors;
    float counts[BISAM_JOINT_COUNT];

    if (board_read_sensors(&raw)) {
        last_good = raw;
        age_s = 0.0f;
    } else if (age_s < NEVER_READ_S) {
        age_s += 1.0f / BISAM_RATE_HZ;
    }
    expire_velocity();
    bisam_sensors_from_raw(&last_good, age_s, &sensors);
    bisam_step(&state, &bisam_default_params, &sensors, &onboard_command, &onboard_output);
    bisam_counts_from_targets(onboard_output.target, counts);
    /* Without a calibration, signs and offsets are only assumed, so the servos stay released. */
    board_write_servos(counts, BISAM_CALIBRATED && onboard_output.signals.powered > 0.0f ? UINT32_MAX : 0);
}
