"""The trained weights that ship in `data/`. A safetensors file holds numbers, and runs no code."""

from pathlib import Path
from typing import TypeVar

from safetensors.torch import load_file, save
from torch import nn

from attnlab.paths import DATA

Model = TypeVar("Model", bound=nn.Module)


def load_checkpoint(model: Model, name: str, folder: Path = DATA) -> Model:
    """Fill `model` with the weights of this name, and return it in eval mode."""
    names = sorted(path.stem for path in folder.glob("*.safetensors"))
    if name not in names:
        raise ValueError(f"There is no checkpoint {name!r} in {folder}, which has {names}.")
    model.load_state_dict(load_file(folder / f"{name}.safetensors"))
    return model.eval()


def save_checkpoint(model: nn.Module, name: str, folder: Path = DATA) -> None:
    """In float16, for half the size. Loading turns the numbers back into the model's own type."""
    tensors = {
        key: (tensor.half() if tensor.is_floating_point() else tensor).cpu().contiguous()
        for key, tensor in model.state_dict().items()
    }
    # `save_file` would leave it readable by its owner only.
    (folder / f"{name}.safetensors").write_bytes(save(tensors))
