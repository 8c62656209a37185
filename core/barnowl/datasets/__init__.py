"""Readers for the data sets that models are trained and scored on."""
