"""What the checks find: anomalies, cut-offs, slices and the cap on removal."""
