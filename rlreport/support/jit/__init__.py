"""All that touches Numba's insides."""
