"""Run folders, and the training loop that fills them."""
