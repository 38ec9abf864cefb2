"""The arrays of NumPy, PyTorch and JAX, as NumPy's."""

from typing import Any

import numpy as np

from c4oracle.solver.common.arrays import Array

CONVERSION_ERRORS = (ValueError, TypeError, RuntimeError)


def as_array(output: Any) -> Array:
    """A copy of `output`, since an agent may write its next reply into the same memory."""
    is_tensor = hasattr(output, "detach")
    if is_tensor:
        tensor = output.detach().cpu()
        output = (tensor.double() if tensor.is_floating_point() else tensor).numpy()
    array = np.asarray(output)
    is_jax_float = array.dtype.kind == "V" and array.dtype.name == "bfloat16"
    return array.astype(np.float64) if is_jax_float else array.copy()
