"""Settings, columns, scores, cut-offs, corruption and findings."""
