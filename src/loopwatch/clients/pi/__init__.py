"""The pi coding agent, which runs our hook through a JavaScript extension."""
