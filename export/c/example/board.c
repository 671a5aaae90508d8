/* Fill in these two functions. Until you do, no sensor is read, so no servo is ever powered.
 * Leave signs, offsets and the order of the joints to the calibration file.
 * Give the drives the gains in bisam.h: BISAM_STIFFNESS_NM_PER_RAD and BISAM_DAMPING_NM_S_PER_RAD.
 */
#include "board.h"

int board_read_sensors(bisam_raw *raw) {
    /* raw->joint[channel] = ...;  raw->imu_attitude[0] = ...;  raw->foot[channel][2] = ...;  return 1; */
    (void)raw;
    return 0;
}

void board_write_servos(const float counts[BISAM_JOINT_COUNT], uint32_t powered) {
    /* For each channel: if (powered >> channel & 1) move it to counts[channel]; else turn its torque off. */
    (void)counts;
    (void)powered;
}
