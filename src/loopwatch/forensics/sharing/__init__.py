"""Makes a session fit to leave the machine."""
