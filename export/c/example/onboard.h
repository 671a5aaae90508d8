/* The whole controller on the robot. Call onboard_start once, then onboard_tick BISAM_RATE_HZ times a second. */
#ifndef ONBOARD_H
#define ONBOARD_H

#include "bisam.h"

#ifdef __cplusplus
extern "C" {
#endif

#ifndef ONBOARD_COMMAND_TIMEOUT_S
#define ONBOARD_COMMAND_TIMEOUT_S 0.5f
#endif

/* Yours to set, from a remote control for instance. The robot lies unpowered until `stand` is 1.
 *
 * Write `velocity` each time that a command arrives, even an unchanged one, and at no other time. If it is not
 * written for ONBOARD_COMMAND_TIMEOUT_S, it becomes zero: the robot finishes its steps and stands.
 */
extern bisam_command onboard_command;
extern bisam_output onboard_output;

void onboard_start(void);
void onboard_tick(void);

#ifdef __cplusplus
}
#endif
#endif
