"""Cursor, served from its documentation. It has not been tested on the real program."""
