"""An optimiser's state as a checkpoint's arrays."""

import torch

from itree.store.files import Arrays


def optimizer_arrays(optimizer: torch.optim.Optimizer) -> Arrays:
    state = optimizer.state_dict()["state"]
    return {f"adam.{index}.{name}": tensor.cpu().numpy() for index in state for name, tensor in state[index].items()}


def restore_optimizer(optimizer: torch.optim.Optimizer, arrays: Arrays) -> None:
    state: dict[int, dict[str, torch.Tensor]] = {}
    for key, array in arrays.items():
        if key.startswith("adam."):
            _, index, name = key.split(".")
            state.setdefault(int(index), {})[name] = torch.tensor(array)
    optimizer.load_state_dict({**optimizer.state_dict(), "state": state})
