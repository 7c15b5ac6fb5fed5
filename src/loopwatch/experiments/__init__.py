"""Replays the moment before a loop through the real Claude Code client, under several arms."""


class ReplayError(Exception):
    """The replay cannot be set up. The message says why, and holds no key."""
