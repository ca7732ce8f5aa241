"""Expand a study into runs, train them and store them."""
