"""The TFX components: a spec, an executor and a component in each file."""
