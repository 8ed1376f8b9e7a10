"""The guarded model as one SavedModel."""
