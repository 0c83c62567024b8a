"""Builds each ext/NAME.pyx as itree._NAME. Everything else is in pyproject.toml."""

import sys
from pathlib import Path

import numpy
from Cython.Build import cythonize
from setuptools import Extension, setup

extensions = [
    Extension(
        f"itree._{source.stem}",
        [source.as_posix()],
        include_dirs=[numpy.get_include()],
        extra_compile_args=[] if sys.platform == "win32" else ["-O3"],
        define_macros=[("NPY_NO_DEPRECATED_API", "NPY_2_0_API_VERSION")],
    )
    for source in sorted(Path("ext").glob("*.pyx"))
]
setup(ext_modules=cythonize(extensions, build_dir="build/cython", language_level=3))
