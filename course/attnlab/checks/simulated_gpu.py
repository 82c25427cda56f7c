"""A second device that computes on the CPU and refuses to mix with it, as a GPU does.

Its tensors report torch's `meta` device, which every build has, but hold real values.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

SIMULATED = torch.device("meta")
_CPU = torch.device("cpu")

_aten = torch.ops.aten
_COPIES = {_aten.copy_, _aten.fill_}
_INDEXING = {_aten.index, _aten.index_put, _aten.index_put_, _aten._index_put_impl_}
_SCALARS = {int, float, bool, str, type(None)}
_FACTORIES = {"arange", "empty", "zeros", "ones", "full"}
_QUESTIONS = {"__get__", "__len__", "dim", "size"}
# Common calls that never choose a device. One step on the CPU is much quicker than their operators.
_WHOLE = re.compile(
    "__(getitem|setitem|bool|eq|and|or|invert|floordiv|rpow|rsub|rdiv)__|add|sub|mul|div|pow|neg"
    "|remainder|gt|ge|lt|le|ne|all|any|sum|mean|cumsum|argmax|amax|abs|square|r?sqrt|exp|log|sin"
    "|cos|tanh|relu|gelu|softmax|clamp|where|masked_fill_?|add_|fill_|(kaiming_)?uniform_|float"
    "|transpose|permute|reshape|view|flatten|(un)?squeeze|expand|contiguous|cat|stack|pad|one_hot"
    "|arange|empty|(zeros|ones|full)(_like)?|matmul|einsum|linear|conv1d|embedding|layer_norm"
    "|cross_entropy|multi_head_attention_forward"
)


class DeviceError(RuntimeError):
    """What a real GPU would have refused."""


@contextmanager
def simulated_gpu() -> Iterator[torch.device]:
    """Within this block, `.to(device)` and `device=` work with the device that it yields."""
    with _PythonData(), _Operators():
        yield SIMULATED


def to_simulated(tensor: Tensor) -> Tensor:
    """Put a CPU tensor on the device from outside that block. They share their memory."""
    return _OnDevice(tensor.detach())


class _OnDevice(Tensor):
    held: Tensor

    __torch_function__ = torch._C._disabled_torch_function_impl  # type: ignore[assignment]

    @staticmethod
    def __new__(cls, held: Tensor) -> "_OnDevice":
        wrapper = Tensor._make_wrapper_subclass(
            cls,
            held.shape,
            strides=held.stride(),
            storage_offset=held.storage_offset(),
            dtype=held.dtype,
            device=SIMULATED,
        )
        wrapper.held = held
        return wrapper

    @classmethod
    def __torch_dispatch__(  # type: ignore[override]
        cls, func: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        return _run_operator(func, args, kwargs or {})


class _Operators(TorchDispatchMode):
    """Sees every operator, including those that make a tensor from nothing."""

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # or the first check would spend a second importing torch's compiler

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return _run_operator(func, args, kwargs or {})


class _PythonData(TorchFunctionMode):
    """Sees the calls that move data between Python and a tensor without any operator."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        name = getattr(func, "__name__", "")
        if name in _QUESTIONS:
            return func(*args, **kwargs)
        if torch.is_inference_mode_enabled():
            # It would hand over operators such as `to` whole, which return their input on the CPU.
            with torch.inference_mode(False), torch.no_grad():
                return self.__torch_function__(func, types, args, kwargs)
        if _WHOLE.fullmatch(name) and kwargs.get("device") in (None, SIMULATED):
            call = _Unwrapped(args, kwargs)
            # `arange(n)` is on the CPU wherever `n` is, and autograd must see each operator.
            is_special = call.wrappers and (name in _FACTORIES or torch.is_grad_enabled())
            if not call.is_mixed and not is_special:
                with torch._C._DisableTorchDispatch():
                    return call.run(func)
        on_device = bool(args) and isinstance(args[0], _OnDevice)
        if name in ("tensor", "as_tensor", "asarray", "new_tensor"):
            device = kwargs.get("device") or (SIMULATED if on_device else _CPU)
            return func(*_unwrap(args), **{**_unwrap(kwargs), "device": _CPU}).to(device)
        if on_device and name in ("numpy", "__array__") and not kwargs.get("force"):
            raise DeviceError("NumPy cannot read a tensor that is on a GPU")
        if on_device and name in ("tolist", "numpy", "__repr__", "__format__"):
            return func(*_unwrap(args), **kwargs)
        if on_device and name in ("__getitem__", "__setitem__"):
            args = (args[0], _lists_to_tensors(args[1]), *args[2:])
        try:
            return func(*args, **kwargs)
        except RuntimeError as error:
            # Some functions, such as `stft`, compare devices before they reach any operator.
            if "must be on the same device" in str(error):
                raise DeviceError(f"`{name}` has one tensor on the GPU, one on the CPU") from error
            raise


class _Unwrapped:
    """A call's arguments, with the CPU tensors that hold their values."""

    def __init__(self, args: Any, kwargs: dict[str, Any]) -> None:
        self.wrappers: dict[int, _OnDevice] = {}
        self.on_cpu: list[Tensor] = []
        self.args = map_tensors(self._unwrap, args)
        self.kwargs = {name: map_tensors(self._unwrap, item) for name, item in kwargs.items()}
        self.is_mixed = bool(self.wrappers and self.on_cpu)
        self.result_on_device = bool(self.wrappers)
        if kwargs.get("device") is not None:
            self.result_on_device = kwargs["device"].type == SIMULATED.type
            self.kwargs["device"] = _CPU

    def run(self, func: Any) -> Any:
        return map_tensors(self._place, func(*self.args, **self.kwargs))

    def _unwrap(self, tensor: Tensor) -> Tensor:
        if isinstance(tensor, _OnDevice):
            self.wrappers[id(tensor.held)] = tensor
            return tensor.held
        self.on_cpu.append(tensor)
        return tensor

    def _place(self, tensor: Tensor) -> Tensor:
        if (wrapper := self.wrappers.get(id(tensor))) is not None:
            if (wrapper.shape, wrapper.stride()) != (tensor.shape, tensor.stride()):
                wrapper.data = _OnDevice(tensor)  # reshaped in place, as by `unsqueeze_`
            return wrapper
        written_in_place = any(tensor is given for given in self.on_cpu)
        return _OnDevice(tensor) if self.result_on_device and not written_in_place else tensor


def _run_operator(func: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    call = _Unwrapped(args, kwargs)
    if call.is_mixed:
        _refuse_mixing(func, args, call.on_cpu)
    return call.run(func)


def _refuse_mixing(func: Any, args: Any, tensors: list[Tensor]) -> None:
    """CUDA's rule: copies, CPU scalars, and CPU indices into a GPU tensor are all that mixes."""
    if func.overloadpacket in _COPIES:
        return
    if func.overloadpacket in _INDEXING and isinstance(args[0], _OnDevice):
        tensors = [t for t in tensors if not any(t is index for index in args[1])]
    for tensor in tensors:
        overwritten = func._schema.is_mutable and tensor is args[0]
        if tensor.dim() > 0 or overwritten:
            raise DeviceError(
                f"a tensor of shape {tuple(tensor.shape)} is on the CPU, "
                "but it meets one that is on the GPU"
            )


def _unwrap(tree: Any) -> Any:
    return map_tensors(lambda t: t.held if isinstance(t, _OnDevice) else t, tree)


def map_tensors(change: Callable[[Tensor], Any], tree: Any) -> Any:
    """This runs twice for each operator, and torch's own `tree_map` would double a check's time."""
    if type(tree) in _SCALARS:
        return tree
    if isinstance(tree, list | tuple):
        items = [map_tensors(change, item) for item in tree]
        return items if isinstance(tree, list) else tuple(items)
    if type(tree) is slice:
        return slice(*map_tensors(change, (tree.start, tree.stop, tree.step)))
    if type(tree) is dict:
        return {name: map_tensors(change, item) for name, item in tree.items()}
    return change(tree) if isinstance(tree, Tensor) else tree


def _lists_to_tensors(index: Any) -> Any:
    """torch would build a list's index tensor on the real meta device, losing its values."""
    if isinstance(index, tuple):
        return tuple(_lists_to_tensors(part) for part in index)
    if isinstance(index, list | range):
        return torch.tensor(_unwrap(index)) if index else torch.zeros(0, dtype=torch.long)
    return (
        torch.from_numpy(index) if hasattr(index, "__array_interface__") and index.ndim else index
    )
