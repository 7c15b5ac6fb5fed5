"""What sessions and their loops cost."""
