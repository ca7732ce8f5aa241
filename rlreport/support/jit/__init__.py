"""All that touches Numba's insides."""

from importlib.metadata import requires, version

from rlreport.errors import RlreportError


class NumpyVersionError(RlreportError, ImportError):
    """The installed Numba does not work with the installed NumPy."""


try:
    import numba  # noqa: F401
except ImportError as error:
    if "Numba needs NumPy" not in str(error):
        raise
    wanted = next(line for line in requires("numba") or () if line.startswith("numpy"))
    raise NumpyVersionError(
        f"Numba {version('numba')} does not work with NumPy {version('numpy')}; install one that "
        f'it supports with: pip install "{wanted}"'
    ) from None
