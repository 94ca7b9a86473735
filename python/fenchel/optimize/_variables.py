"""Carries points between a user's arrays or tensors and the core's float64 matrices."""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from fenchel._arrays import Floats, as_array, as_floats, is_tensor

Evaluate = Callable[[Floats, bool], tuple[float, Floats | None]]


def scalar(name: str, value: Any) -> float:
    if isinstance(value, float):
        return value
    array = as_array(name, value)
    if array.size != 1 or array.dtype.kind not in "fiu":
        raise TypeError(f"{name} must return one real number, not {value!r}")
    return float(array.item())


class Variable:
    """The shape of x, and for a tensor its dtype and device. Its first axis is the core's rows."""

    def __init__(self, x0: Any, name: str = "x0") -> None:
        self.shape = tuple(x0.shape if is_tensor(x0) else np.shape(x0))
        if 0 in self.shape:
            raise ValueError(f"{name} is empty")
        self.start = self.to_core(name, x0)
        self._torch = sys.modules["torch"] if is_tensor(x0) else None
        self.precision = float(np.finfo(np.float64).eps)
        if self._torch:
            dtype = x0.dtype if x0.is_floating_point() else self._torch.get_default_dtype()
            self._place = {"dtype": dtype, "device": x0.device}
            self.precision = self._torch.finfo(dtype).eps

    def to_core(self, name: str, value: Any) -> Floats:
        array = as_array(name, value)
        if array.shape != self.shape:
            raise ValueError(f"{name} has shape {array.shape}, but x has shape {self.shape}")
        return as_floats(name, array.ravel()).reshape(*self.shape[:1] or (1,), -1)

    def to_user(self, matrix: Floats) -> Any:
        array = matrix.reshape(self.shape)
        return self._torch.from_numpy(array).to(**self._place) if self._torch else array

    def evaluator(self, fun: Callable[[Any], Any], jac: Any) -> Evaluate:
        """`fun` and its gradient as the core calls them."""
        if not (jac is None or jac is True or callable(jac)):
            raise TypeError(f"jac must be a function, True or None, not {jac!r}")
        if jac is None and not self._torch:
            raise ValueError("a gradient is needed: pass jac, or a torch tensor as x0 for autograd")

        def evaluate(matrix: Floats, wants_gradient: bool) -> tuple[float, Floats | None]:
            if jac is None:
                value, gradient = self._by_autograd(fun, self.to_user(matrix), wants_gradient)
            elif jac is True:
                value, gradient = _pair(fun(self.to_user(matrix)))
            else:  # fun gets a copy, in case it writes to it
                value = scalar("fun", fun(self.to_user(matrix.copy())))
                wants_gradient &= bool(np.isfinite(value))
                gradient = jac(self.to_user(matrix)) if wants_gradient else None
            value = scalar("fun", value)
            if not (wants_gradient and np.isfinite(value)):
                return value, None
            return value, self.to_core("the gradient", gradient)

        return evaluate

    def _by_autograd(self, fun: Callable[[Any], Any], x: Any, wants: bool) -> tuple[float, Any]:
        assert self._torch
        with self._torch.enable_grad():
            output = fun(x.requires_grad_())
        value = scalar("fun", output)
        if not (wants and np.isfinite(value)):
            return value, None
        if not (is_tensor(output) and output.requires_grad):
            raise ValueError("autograd cannot follow fun from x to its result: pass jac")
        return value, self._torch.autograd.grad(output, x, materialize_grads=True)[0]


def _pair(answer: Any) -> tuple[Any, Any]:
    if not (isinstance(answer, tuple | list) and len(answer) == 2):
        raise TypeError(f"with jac=True, fun must return (value, gradient), not {answer!r}")
    return answer[0], answer[1]
