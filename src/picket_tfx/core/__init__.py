"""What every layer needs: errors, limits, progress and plain text."""
