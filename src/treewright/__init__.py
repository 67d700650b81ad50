"""Decision trees that people read, defend and deploy."""
