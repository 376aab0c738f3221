"""What `init` proposes for a table."""
