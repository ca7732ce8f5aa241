"""Read a Gymnasium environment: its spaces, its table, and whether the table is true."""
