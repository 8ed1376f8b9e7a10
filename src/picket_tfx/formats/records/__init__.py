"""tf.Example records, Schemas and the files of artifacts."""
