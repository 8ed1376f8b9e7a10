"""PicketNet: encoding, layers, heads, training and storage."""
