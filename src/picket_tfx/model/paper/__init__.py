"""The paper's own network, training and score."""
