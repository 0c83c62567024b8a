"""Objects as arrays and JSON. Unlike pickle, reading them back makes only the classes that the caller lists."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy import sparse

from itree.store.files import Arrays, from_json_array, json_array

_PLAIN = {type(None), bool, int, float, str}
_CONTAINERS: dict[str, Any] = {"list": list, "tuple": tuple, "set": set}


def as_arrays(root: object) -> Arrays:
    arrays, number = dict[str, np.ndarray](), dict[int, int]()

    def encode(value: Any) -> Any:
        """A plain value, or a list that starts with its kind."""
        kind = type(value).__name__
        if isinstance(value, np.generic):
            return value.item()
        if type(value) in _PLAIN:
            return value
        if isinstance(value, np.ndarray):
            arrays[name := str(len(arrays))] = value
            return ["array", name]
        if isinstance(value, sparse.csr_array):
            return ["sparse", *map(encode, (value.data, value.indices, value.indptr)), value.shape]
        if isinstance(value, dict):
            return ["dict", encode(list(value)), encode(list(value.values()))]
        if isinstance(value, list | tuple | set):
            return [kind, list(map(encode, sorted(value) if isinstance(value, set) else value))]
        if id(value) in number:
            return ["same", number[id(value)]]
        number[id(value)] = len(number)
        return [kind, encode(value.__getstate__())]

    layout = json_array(encode(root))
    return arrays | {"layout": layout}


def from_arrays(arrays: Arrays, classes: Iterable[Any]) -> Any:
    allowed, made = {each.__name__: each for each in classes}, list[Any]()

    def decode(item: Any) -> Any:
        if not isinstance(item, list):
            return item
        kind, content, *more = item
        if kind == "array":
            return arrays[content]
        if kind == "sparse":
            matrix = sparse.csr_array((decode(content), decode(more[0]), decode(more[1])), tuple(more[2]))
            matrix.check_format()
            return matrix
        if kind == "dict":
            return dict(zip(decode(content), decode(more[0]), strict=True))
        if kind in _CONTAINERS:
            return _CONTAINERS[kind](map(decode, content))
        if kind == "same":
            return made[content]
        if issubclass(allowed[kind], tuple):
            return allowed[kind]._make(map(decode, content))
        made.append(instance := object.__new__(allowed[kind]))
        getattr(instance, "__setstate__", vars(instance).update)(decode(content))
        return instance

    return decode(from_json_array(arrays["layout"]))
