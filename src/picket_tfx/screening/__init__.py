"""The one training-time check, on a batch, with totals that merge. `picket audit` and Beam both call it."""
