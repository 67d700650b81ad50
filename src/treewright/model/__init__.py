"""A fitted model as plain data: its tree, its predictions, its rules and its file. It knows nothing of training."""
