"""VS Code's agent, served from its source. It has not been tested on the real program."""
