/* The on-board firmware example with perfect servos and no foot forces, for as many hours as its argument says. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "board.h"
#include "onboard.h"

#define CYCLE_COUNTS 4194304L

static float joints[BISAM_JOINT_COUNT];
static uint32_t powered_mask;
static int sensors_work = 1;

int board_read_sensors(bisam_raw *raw) {
    for (int n = 0; n < BISAM_JOINT_COUNT; n++) raw->joint[n] = joints[n];
    raw->imu_angular_rate[0] = (float)(rand() % 1000) * 1e-5f;
    onboard_command.velocity[0] = 0.045f; /* as from a remote control that is held forwards */
    return sensors_work;
}

void board_write_servos(const float counts[BISAM_JOINT_COUNT], uint32_t powered) {
    for (int n = 0; n < BISAM_JOINT_COUNT; n++) joints[n] = counts[n];
    powered_mask = powered;
}

int main(int count, char **arguments) {
    const bisam_signals *signals = &onboard_output.signals;
    long long ticks = (long long)(atof(arguments[count - 1]) * 3600 * BISAM_RATE_HZ), first[4], error = 0, lift_offs = 0;
    long long step = llround(CYCLE_COUNTS / (bisam_default_params.gait_period_s * BISAM_RATE_HZ));
    for (int n = 0; n < BISAM_JOINT_COUNT; n++)
        joints[n] = (bisam_default_params.limits_lower_rad[n] + bisam_default_params.limits_upper_rad[n]) / 2;
    onboard_start();
    onboard_command.stand = 1;
    for (int tick = 0; tick < 60 * BISAM_RATE_HZ && signals->mode != BISAM_MODE_WALKING; tick++) onboard_tick();
    for (int leg = 0; leg < 4; leg++) first[leg] = llround((double)signals->phase[leg] * CYCLE_COUNTS);

    for (long long tick = 1; tick <= ticks; tick++) {
        bisam_signals before = *signals;
        onboard_tick();
        for (int leg = 0; leg < 4; leg++) {
            long long off = llabs(llround((double)signals->phase[leg] * CYCLE_COUNTS) - (first[leg] + tick * step) % CYCLE_COUNTS);
            if (off > error) error = off;
            lift_offs += signals->swing[leg] > before.swing[leg];
        }
    }
    sensors_work = 0;
    for (int tick = 0; tick < 10 * BISAM_RATE_HZ; tick++) onboard_tick();
    printf("lift_offs=%lld phase_error_counts=%lld powered_after_sensor_loss=%d\n", lift_offs, error, powered_mask != 0);
    return 0;
}
