"""Tables on disk, tf.Example records and artifacts."""
