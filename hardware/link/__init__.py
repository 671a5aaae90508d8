"""The serial link between a controller on a PC and a robot. docs/link.md specifies it."""
