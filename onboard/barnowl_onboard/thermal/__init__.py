"""Finding people in thermal frames."""
