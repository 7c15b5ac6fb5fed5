"""The engine. It imports nothing else of the project, does no I/O and takes the time as an argument."""
