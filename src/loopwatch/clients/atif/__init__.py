"""The Agent Trajectory Interchange Format, in which Harbor and other harnesses save the runs of many agents."""
