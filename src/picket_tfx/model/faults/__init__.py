"""The kinds of error that are sought apart from the network, and poison."""
