"""A strict stand-in for CuPy, which keeps its arrays on the CPU and counts what a card would do.

It refuses what CuPy refuses: a host array or a list in device arithmetic, and a device array in
NumPy. Where CuPy is installed, it also refuses every function, method or keyword that CuPy lacks.
"""

import inspect
import operator
import re
import sys
from collections import Counter
from contextlib import contextmanager
from functools import cache, partial
from types import ModuleType, SimpleNamespace

import numpy as np

from tests.gpu.emulator import run_kernel

try:
    import cupy as real_cupy
except ImportError:
    real_cupy = None

counts = Counter()
"""`launches` (one for each operation that computes; CuPy splits some), each kernel's by its name,
`reads` to the host and `uploads` from it."""

_UPLOADS, _SEQUENCES = {"asarray", "array"}, {"concatenate", "stack", "hstack", "vstack"}
_ALLOCATIONS = {"empty", "empty_like"}


@cache
def _require_in_cupy(name, keywords=()):
    if real_cupy is None:
        return
    found = operator.attrgetter(name)(real_cupy)
    if not keywords:
        return
    try:
        signature = str(inspect.signature(found))
    except (TypeError, ValueError):  # a compiled function opens its docstring with its signature
        signature = found.__doc__.splitlines()[0]
    missing = [keyword for keyword in keywords if not re.search(rf"\b{keyword}\b", signature)]
    if missing and "kwargs" not in signature:
        raise TypeError(f"cupy.{name} takes no {missing}")


def _inside(value, hosts_allowed=False):
    if isinstance(value, DeviceArray):
        return value._host
    if isinstance(value, np.ndarray) and not hosts_allowed:
        raise TypeError("a host array was passed to the device")
    if isinstance(value, list | tuple):
        kind = list if isinstance(value, list) else tuple
        return kind(_inside(item, hosts_allowed) for item in value)
    return value


def _outside(value):
    """A reduction gives a device array of no axes, never a number."""
    if isinstance(value, np.ndarray | np.generic):
        return DeviceArray(np.asarray(value))
    return tuple(map(_outside, value)) if isinstance(value, list | tuple) else value


def _is_view(result, arguments):
    return isinstance(result, np.ndarray) and any(
        isinstance(given, np.ndarray) and np.may_share_memory(result, given) for given in arguments
    )


def _call(name, function, *arguments, **keywords):
    _require_in_cupy(name, tuple(keywords))
    if isinstance(function, np.ufunc) and any(isinstance(a, list | tuple) for a in arguments):
        raise TypeError("a list was passed to the device")
    if name in _SEQUENCES and not all(isinstance(a, DeviceArray) for a in arguments[0]):
        raise TypeError("only device arrays can be joined")
    uploading = name in _UPLOADS and not isinstance(arguments[0], DeviceArray)
    given = _inside(arguments, hosts_allowed=uploading)
    with np.errstate(all="ignore"):
        result = function(*given, **{key: _inside(value) for key, value in keywords.items()})
    if uploading:
        counts["uploads"] += 1
        return DeviceArray(result.copy())
    if name in _ALLOCATIONS:
        result[...] = np.nan if result.dtype.kind == "f" else 1
    elif not _is_view(result, given):
        counts["launches"] += 1
    return _outside(result)


class DeviceArray:
    __slots__ = ("_host",)
    __array_ufunc__ = None
    __hash__ = None

    def __init__(self, host):
        self._host = host

    def __array__(self, *_, **__):
        raise TypeError("a device array was passed to NumPy")

    def __array_function__(self, *_):
        return NotImplemented

    def __getattr__(self, name):
        if name.startswith("_"):
            raise AttributeError(name)
        _require_in_cupy(f"ndarray.{name}")
        found = getattr(self._host, name)
        if callable(found):
            return partial(_call, f"ndarray.{name}", getattr(np.ndarray, name), self)
        return DeviceArray(found) if isinstance(found, np.ndarray) else found

    def __len__(self):
        return len(self._host)

    def __iter__(self):
        return (self[index] for index in range(len(self)))

    def __getitem__(self, index):
        result = self._host[self._index(index)]
        counts["launches"] += not _is_view(result, [self._host])
        return _outside(result)

    def __setitem__(self, index, value):
        counts["launches"] += 1
        self._host[self._index(index)] = _inside(value)

    def _index(self, index):
        """A mask makes the host wait for its count. The ellipsis keeps one element a view."""
        parts = _inside(index if isinstance(index, tuple) else (index,), hosts_allowed=True)
        counts["reads"] += sum(getattr(part, "dtype", None) == np.dtype(bool) for part in parts)
        return parts if any(part is ... for part in parts) else (*parts, ...)

    def get(self):
        counts["reads"] += 1
        return self._host.copy()

    def item(self):
        return self.get().item()

    def tolist(self):
        return self.get().tolist()

    def __float__(self):
        return float(self.get())

    def __int__(self):
        return int(self.get())

    def __bool__(self):
        return bool(self.get())


def _operator(name):
    def method(self, *others):
        if any(isinstance(other, list | tuple) for other in others):
            raise TypeError("a list was passed to the device")
        counts["launches"] += name.startswith("__i") and name != "__invert__"
        return _call(f"ndarray.{name}", getattr(np.ndarray, name), self, *others)

    return method


_BINARY = "add sub mul truediv floordiv mod pow matmul and or xor".split()  # noqa: SIM905
_OTHERS = "lt le gt ge eq ne neg abs invert".split()  # noqa: SIM905
for _name in [*_OTHERS, *(side + name for name in _BINARY for side in ("", "r", "i"))]:
    setattr(DeviceArray, f"__{_name}__", _operator(f"__{_name}__"))


class _Function:
    """A function of NumPy, or a group of them such as `linalg` and `add`."""

    def __init__(self, name):
        _require_in_cupy(name)
        self._name, self._function = name, operator.attrgetter(name)(np)

    def __call__(self, *arguments, **keywords):
        return _call(self._name, self._function, *arguments, **keywords)

    def __getattr__(self, name):
        return _Function(f"{self._name}.{name}")


class RawKernel:
    def __init__(self, code, name):
        self.code, self.name = code, name

    def __call__(self, grid, block, arguments):
        counts.update(["launches", self.name])
        run_kernel(self.code, self.name, grid, block, _inside(arguments))


class StandIn(ModuleType):
    def __init__(self):
        super().__init__("cupy")
        self.ndarray, self.RawKernel, self.asnumpy = DeviceArray, RawKernel, DeviceArray.get
        runtime = SimpleNamespace(
            getDevice=lambda: 0, getDeviceProperties=lambda _: {"name": b"stand-in"}
        )
        self.cuda = SimpleNamespace(runtime=runtime)

    def __getattr__(self, name):
        if name.startswith("_"):
            raise AttributeError(name)
        function = _Function(name)
        found = function._function
        is_constant = isinstance(found, type | float) or found is None
        return found if is_constant else function


_STAND_IN = StandIn()


@contextmanager
def standing_in():
    """Inside this, `import cupy` gives the stand-in, and `counts` starts from zero."""
    counts.clear()
    absent = "cupy" not in sys.modules
    before, sys.modules["cupy"] = sys.modules.get("cupy"), _STAND_IN
    try:
        yield _STAND_IN
    finally:
        sys.modules["cupy"] = before
        if absent:
            del sys.modules["cupy"]
