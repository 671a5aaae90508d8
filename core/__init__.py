"""Errors, and the checked, versioned, atomic reading and writing of files."""
