"""`cupy.RawKernel` with no card: g++ compiles the same source, and a loop plays every thread."""

import ctypes
import re
import subprocess
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

_MACROS = """
#define __global__
#define __device__
#define __expf __builtin_expf
#define exp __builtin_exp
#define powf __builtin_powf
#define pow __builtin_pow
static struct { unsigned x, y; } gridDim, blockDim, blockIdx, threadIdx;
"""
_LAUNCH = """
extern "C" void launch(int across, int down, int threads, {parameters}) {{
    gridDim.x = across, gridDim.y = down, blockDim.x = threads;
    for (blockIdx.y = 0; blockIdx.y < gridDim.y; blockIdx.y++)
        for (blockIdx.x = 0; blockIdx.x < gridDim.x; blockIdx.x++)
            for (threadIdx.x = 0; threadIdx.x < blockDim.x; threadIdx.x++) {name}({arguments});
}}
"""


@cache
def _compiled(code, name):
    """The launcher, and the dtype that each parameter is declared with."""
    parameters = re.search(rf'extern "C" __global__ void {name}\((.*?)\)', code, re.DOTALL)[1]
    declarations = [parameter.split() for parameter in parameters.split(",")]
    arguments = ", ".join(words[-1] for words in declarations)
    program = _MACROS + code + _LAUNCH.format(parameters=parameters, name=name, arguments=arguments)
    with TemporaryDirectory() as folder:
        library = Path(folder, "kernel.so")
        command = [
            "g++",
            "-O1",
            "-shared",
            "-fPIC",
            "-nostdlib",
            "-xc++",
            "-",
            "-lm",
            "-o",
            library,
        ]
        subprocess.run(command, input=program, text=True, check=True)
        launch = ctypes.PyDLL(str(library)).launch
    real = np.float32 if "typedef float real" in code else np.float64
    return launch, [real if "real*" in words else np.int32 for words in declarations]


def run_kernel(code, name, grid, block, arguments):
    """A card reads raw bytes, so a wrong dtype or a strided view is an error here."""
    launch, dtypes = _compiled(code, name)
    (across, down), (threads,) = grid, block
    assert 0 < across < 2**31
    assert 0 < down < 2**16
    assert 0 < threads <= 1024
    assert [argument.dtype for argument in arguments] == dtypes
    assert all(argument.flags.c_contiguous for argument in arguments)
    raw = [ctypes.c_void_p(a.ctypes.data) if a.ndim else int(a) for a in arguments]
    launch(across, down, threads, *raw)
