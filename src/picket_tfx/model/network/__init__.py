"""The two-stream network: its layers and its heads, in `keras.ops`."""
