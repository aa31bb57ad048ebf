"""What only the local page asks of the store."""
