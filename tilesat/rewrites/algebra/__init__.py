"""The static side of terms: indices, limits, register layouts and routes between layouts."""
