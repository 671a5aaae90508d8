/* The two functions that you write for your hardware, in board.c. */
#ifndef BOARD_H
#define BOARD_H

#include <stdint.h>

#include "bisam.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Fill `raw` with the newest readings, as the hardware gives them. Return 1, or 0 if any could not be read. */
int board_read_sensors(bisam_raw *raw);

/* Send counts[n] to the servo on channel n if bit n of `powered` is 1. Release every other servo. */
void board_write_servos(const float counts[BISAM_JOINT_COUNT], uint32_t powered);

#ifdef __cplusplus
}
#endif
#endif
