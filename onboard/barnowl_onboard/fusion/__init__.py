"""The second stage: judging a contact by its heat and its sound together."""
