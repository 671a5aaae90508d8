/* The controller on a PC. Call linked_start once. Then, BISAM_RATE_HZ times a second, pass linked_tick whatever
 * the serial port has received since the last call, and send the reply without waiting for it to go out.
 */
#ifndef LINKED_H
#define LINKED_H

#include "bisam_link.h"

#ifdef __cplusplus
extern "C" {
#endif

void linked_start(void);
size_t linked_tick(const uint8_t *received, size_t received_count, uint8_t reply[BISAM_LINK_MAX_REPLY]);

#ifdef __cplusplus
}
#endif
#endif
