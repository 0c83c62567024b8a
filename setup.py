"""Builds ext/NAME.pyx as itree._NAME, and each under ext/samplers as itree_samplers.kernels.NAME.

Everything else is in pyproject.toml.
"""

import os
import sys
from pathlib import Path

import numpy
from Cython.Build import cythonize
from setuptools import Extension, setup

# Sums may be reordered into vector lanes; infinities and NaN keep their meaning. No flag names a processor.
FLAGS = ["-O3", "-g0", "-fno-wrapv", "-fno-math-errno", "-fno-trapping-math", "-fno-signed-zeros"]
FLAGS += ["-fassociative-math", "-freciprocal-math"]
DIRECTIVES = {"language_level": 3, "boundscheck": False, "wraparound": False, "cdivision": True}
DIRECTIVES |= {"initializedcheck": False}


def extension(source: Path) -> Extension:
    package = "itree_samplers.kernels." if "samplers" in source.parts else "itree._"
    return Extension(
        package + source.stem,
        [source.as_posix()],
        include_dirs=[numpy.get_include(), "ext/include"],
        library_dirs=[str(Path(numpy.__file__).parent / "random/lib")],
        libraries=["npyrandom"],
        extra_compile_args=[] if sys.platform == "win32" else FLAGS,
        define_macros=[("NPY_NO_DEPRECATED_API", "NPY_2_0_API_VERSION")],
        depends=["ext/include/machine.h"],
    )


setup(
    ext_modules=cythonize(
        [extension(source) for source in sorted(Path("ext").rglob("*.pyx"))],
        build_dir="build/cython",
        include_path=sorted({str(header.parent) for header in Path("ext").rglob("*.pxd")}),
        compiler_directives=DIRECTIVES,
    ),
    options={"build_ext": {"parallel": os.cpu_count()}},
)
