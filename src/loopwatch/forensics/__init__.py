"""Explains past sessions: reads their logs, and runs them through the engine that the hooks use."""
