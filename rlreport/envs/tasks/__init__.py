"""Tasks from the textbooks, each written as you would write your own: copy the nearest."""
