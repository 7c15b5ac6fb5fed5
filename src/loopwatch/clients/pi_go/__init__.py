"""pi-go, whose logs can be read. It has no hooks."""
