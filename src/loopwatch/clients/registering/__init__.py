"""How a client is told to run our hooks: its settings file, and the command lines that go in it."""
