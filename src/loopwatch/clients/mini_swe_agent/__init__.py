"""mini-swe-agent, whose trajectories can be read. It has no hooks."""
