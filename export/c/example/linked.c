#include "linked.h"

#include "board.h"

static bisam_link connection;

void linked_start(void) { bisam_link_init(&connection, 0); }

size_t linked_tick(const uint8_t *received, size_t received_count, uint8_t reply[BISAM_LINK_MAX_REPLY]) {
    static bisam_raw raw;
    const bisam_raw *readings = board_read_sensors(&raw) ? &raw : NULL;
    size_t reply_count = bisam_link_tick(&connection, readings, received, received_count, reply);
    board_write_servos(connection.target, connection.powered);
    return reply_count;
}
