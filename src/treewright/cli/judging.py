"""The commands that judge a model: evaluate and report."""
