"""Training, quantisation and evaluation of the models."""
