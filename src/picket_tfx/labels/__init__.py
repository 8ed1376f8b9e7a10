"""Wrong labels: confident learning, and the area under the margin."""
