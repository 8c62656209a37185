"""From a pixel and a time to a place on the ground, with its error."""
