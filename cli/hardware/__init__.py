"""The commands that talk to a robot over the serial link, or stand in for one."""
