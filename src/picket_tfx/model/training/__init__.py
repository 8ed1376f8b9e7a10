"""The training loop, the weights of rows, devices and warm starts."""
