"""Qwen Code, whose hooks have the names of Claude Code's and behave differently."""
