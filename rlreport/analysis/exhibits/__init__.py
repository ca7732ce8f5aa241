"""The exhibits that a study gets by default, one file for each family."""
