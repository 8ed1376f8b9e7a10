"""Tables on disk, and TFX's protos, to and from the package's own types."""
