"""The methods that a study can name: ours, and a user's own."""
