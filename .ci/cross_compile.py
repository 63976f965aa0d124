"""Compile all our C++ for macOS and Windows with Zig's Clang. Nothing is linked or run.

Needs the `ziglang` and `pybind11` packages. Arguments name the targets; the default is all.
"""

import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pybind11

CPP = Path(__file__).resolve().parent.parent / "cpp"
FLAGS = "-std=c++20 -O0 -g0 -fno-sanitize=all -Wall -Wextra -Wpedantic -Werror"
FLAGS += " -Wno-unused-command-line-argument"  # Zig adds linker flags of its own
FLAGS += " -DEIGEN_DONT_PARALLELIZE -DUTF8PROC_STATIC -DNOMINMAX"

# As in CMakeLists.txt, the kernels are compiled once for each instruction set.
X86_KERNELS = {
    "baseline": "-DLXC_ARCH=xsimd::sse2",
    "avx2": "-DLXC_ARCH=xsimd::fma3<xsimd::avx2> -mcpu=x86_64_v3",
    "avx512": "-DLXC_ARCH=xsimd::avx512f -mcpu=x86_64_v4",
}
X86_ESTIMATORS = {
    "avx2": X86_KERNELS["avx2"],
    "vnni": "-DLXC_ARCH=xsimd::avx512f -mcpu=cascadelake",
}
ARM_KERNELS = {
    "baseline": "-DLXC_ARCH=xsimd::emulated<128> -DXSIMD_WITH_EMULATED=1",
    "neon": "-DLXC_ARCH=xsimd::neon64",
}
# This machine's Python headers serve for every target, with the few facts that decide types.
PYCONFIG = """
#define SIZEOF_INT 4
#define SIZEOF_LONG __SIZEOF_LONG__
#define SIZEOF_LONG_LONG 8
#define SIZEOF_SIZE_T 8
#define SIZEOF_VOID_P 8
#define SIZEOF_WCHAR_T __SIZEOF_WCHAR_T__
#define HAVE_SSIZE_T 1
#define HAVE_WCHAR_H 1
#include <stdio.h>
#include <sys/types.h>
#ifdef _WIN32
#define MS_WINDOWS 1
#define NT_THREADS 1
#else
#define HAVE_PTHREAD_H 1
#define HAVE_UNISTD_H 1
#endif
"""
# Each target's kernels. The version is the oldest that the wheels support.
TARGETS = {"aarch64-macos.13.3": ARM_KERNELS, "x86_64-windows-gnu": X86_KERNELS}


def jobs(target):
    """Yield each source file, wherever it lies under cpp/, with the flags that it needs."""
    kernels = TARGETS[target]
    variants = {
        CPP / "kernels" / "kernels.cpp": kernels,
        CPP / "kernels" / "estimate.cpp": X86_ESTIMATORS if kernels is X86_KERNELS else {},
    }
    for path in sorted(CPP.rglob("*.cpp")):
        if path in variants:
            for name, flags in variants[path].items():
                yield target, path, [f"-DLXC_NAME={name}", *flags.split()]
        elif CPP / "third_party" not in path.parents:
            yield target, path, [f"-DLXC_HAS_{name.upper()}" for name in kernels]


def main(targets):
    with tempfile.TemporaryDirectory() as folder:
        python = shutil.copytree(sysconfig.get_path("include"), Path(folder, "python"))
        (python / "pyconfig.h").write_text(PYCONFIG)
        libraries = [path for path in (CPP / "third_party").iterdir() if path.is_dir()]
        includes = [f"-isystem{path}" for path in (python, pybind11.get_include(), *libraries)]

        def compiles(place, job):
            target, path, flags = job
            command = [sys.executable, "-m", "ziglang", "c++", "-target", target, *FLAGS.split()]
            command += [f"-I{CPP}", *includes, *flags, "-c", path, "-o", Path(folder, f"{place}.o")]
            done = subprocess.run(command, capture_output=True, text=True)
            if done.returncode:
                print(f"{path.relative_to(CPP.parent)} for {target}:\n{done.stderr}", flush=True)
            return done.returncode == 0

        work = [job for target in targets for job in jobs(target)]
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            passed = sum(pool.map(compiles, range(len(work)), work))
    print(f"{passed} of {len(work)} compilations passed")
    return 0 if passed == len(work) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:] or TARGETS))
