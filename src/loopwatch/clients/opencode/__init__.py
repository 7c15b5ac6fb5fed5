"""opencode, which runs our hook through a JavaScript plugin."""
