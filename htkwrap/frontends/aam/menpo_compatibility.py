"""menpo 0.11.1 and menpofit 0.7.1 use names that NumPy and SciPy have since dropped."""

import warnings

import numpy as np


def prepare_menpo() -> None:
    """Supply those names. Call this before importing either package."""
    import scipy.integrate
    import setuptools  # noqa: F401  (provides distutils, which menpo imports first)

    dropped = {
        "Inf": np.inf,
        "alltrue": np.all,
        "in1d": lambda values, among: np.isin(np.ravel(values), among),
        "issubclass_": lambda kind, parent: isinstance(kind, type) and issubclass(kind, parent),
    }
    for name, value in dropped.items():
        vars(np).setdefault(name, value)
    vars(scipy.integrate).setdefault("simps", scipy.integrate.simpson)
    warnings.filterwarnings("ignore", "Falling back to scipy interpolation", module="menpo")
    warnings.filterwarnings("ignore", category=SyntaxWarning, module=".*menpo")  # when it has no bytecode yet
