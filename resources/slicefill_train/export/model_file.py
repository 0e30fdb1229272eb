"""Writes a network as a model file, and reads its weights back."""

import json
from collections.abc import Container, Mapping
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import nn

from .translation import Layer, Translation
from .weights import ROLES, Weighted

FORMAT_VERSION = 2
MAIN_GRAPH = "main"

Parts = nn.Module | Mapping[str, nn.Module]


def _translate(network: Parts) -> dict[str, Translation]:
    parts = {MAIN_GRAPH: network} if isinstance(network, nn.Module) else network
    return {name: Translation(part) for name, part in parts.items()}


def _other_graphs(base: Path, names: Container[str]) -> tuple[Any, dict[str, torch.Tensor]]:
    with safe_open(base, "pt") as file:
        graphs = {name: it for name, it in _graphs(file.metadata()).items() if name not in names}
        layers = [layer for graph in graphs.values() for layer in graph["layers"]]
        used = {layer[role] for layer in layers for role in ROLES if role in layer}
        return graphs, {name: file.get_tensor(name) for name in used}


def export(
    network: Parts, path: Path, method: str, features: int, base: Path | None = None
) -> None:
    """Saves a network, or several by name, as in evaluation mode, with half-precision weights.

    Any other graphs of the model file `base` are copied unchanged.
    Raises ValueError, naming the step, if the network does something that the runner cannot.
    """
    translations = _translate(network)
    graphs, tensors = _other_graphs(base, translations) if base else ({}, {})
    names: dict[Weighted, dict[str, str]] = {}
    for graph, translation in translations.items():
        for number, weighted in translation.weighted.items():
            if weighted not in names:
                names[weighted] = {}
                for role, tensor in weighted.stored().items():
                    if not tensor.isfinite().all():
                        step = translation.steps[number]
                        raise ValueError(
                            f"cannot export {step}: {tensor.dtype} cannot hold its {role}"
                        )
                    names[weighted][role] = name = f"{graph}.{number}.{role}"
                    tensors[name] = tensor
            translation.layers[number - 1].update(names[weighted])
        graphs[graph] = {"channels": translation.channels(), "layers": translation.layers}
    metadata = {
        "slicefill_format": str(FORMAT_VERSION),
        "method": method,
        "features": str(features),
        "graphs": json.dumps(graphs, separators=(",", ":")),
    }
    partial = path.with_name(path.name + ".partial")
    partial.write_bytes(save(tensors, metadata))
    partial.replace(path)


def load_weights(network: Parts, path: Path) -> None:
    """Gives a network, or several by name, the weights of a file exported from one like it.

    Raises ValueError, and changes nothing, if the file is damaged or is of another network.
    """
    translations = _translate(network)
    found: dict[Weighted, dict[str, torch.Tensor]] = {}
    try:
        with safe_open(path, "pt") as file:
            graphs = _graphs(file.metadata() or {})
            for name, translation in translations.items():
                if name not in graphs:
                    raise ValueError(f"it has no graph named '{name}', only {sorted(graphs)}")
                found |= _match(translation, graphs[name]["layers"], file)
    except (KeyError, TypeError, SafetensorError, json.JSONDecodeError) as cause:
        raise ValueError(f"model {path}: not a whole slicefill model ({cause})") from None
    except (ValueError, OSError) as cause:
        raise ValueError(f"model {path}: {cause}") from None
    for weighted, tensors in found.items():
        weighted.restore(tensors)


def _graphs(metadata: dict[str, str]) -> Any:
    version = int(metadata["slicefill_format"])
    if version > FORMAT_VERSION:
        raise ValueError(f"format version {version} needs a newer slicefill")
    if version == 1:
        return {MAIN_GRAPH: json.loads(metadata["graph"])}
    return json.loads(metadata["graphs"])


def _match(
    translation: Translation, layers: list[Layer], file: Any
) -> dict[Weighted, dict[str, torch.Tensor]]:
    """Pairs only the layers that have weights, so it does not matter how the rest were fused."""
    theirs = [layer for layer in layers if "weights" in layer]
    if len(theirs) != len(translation.weighted):
        counts = f"{len(theirs)} layers with weights, not {len(translation.weighted)}"
        raise ValueError(f"it is of another network, with {counts}")
    found = {}
    for layer, (number, weighted) in zip(theirs, translation.weighted.items(), strict=True):
        own, step = translation.layers[number - 1], translation.steps[number]
        tensors = {role: file.get_tensor(layer[role]) for role in ROLES if role in layer}
        settings = ("op", "stride", "padding", "over", "groups")
        if any(layer.get(key) != own.get(key) for key in settings) or not weighted.fits(tensors):
            raise ValueError(f"it is of another network, which differs at {step}")
        if not all(tensor.isfinite().all() for tensor in tensors.values()):
            raise ValueError(f"the weights of {step} are not finite")
        found[weighted] = tensors
    return found
