"""Drives the C runner (tests/c/run_network.c), and takes model files apart."""

import json
import os
import struct
import subprocess
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

RUNNER = Path(os.environ.get("SLICEFILL_BUILD", "build")) / "lib" / "run_network"

# The largest error allowed, as a share of the output's range. bfloat16 keeps 8 bits of each
# value, and int8 has 8 for a whole layer's range.
TOLERANCES = {"plain": 1e-5, "blas": 1e-5, "onednn": 1e-5, "onednn-bf16": 1e-2, "int8": 8e-2}


def skip_if_absent(backend):
    if backend not in subprocess.check_output([RUNNER], text=True).split():
        pytest.skip(f"this build or this CPU has no {backend} back end")
    return backend


def run(backend, model, inputs, *sequence):
    """The finished runner, given tensors in PyTorch's layout . A 2D batch becomes planes."""
    stream = b""
    for tensor in inputs:
        volume = tensor[0] if tensor.dim() == 5 else tensor.transpose(0, 1)
        values = volume.permute(1, 2, 3, 0).numpy()
        stream += struct.pack("4i", *values.shape) + values.tobytes()
    command = [RUNNER, backend, model, "test", *sequence]
    return subprocess.run(command, input=stream, capture_output=True)


def outputs(stream):
    while stream:
        shape = struct.unpack_from("4i", stream)
        values = np.frombuffer(stream, np.float32, np.prod(shape), offset=16)
        yield np.moveaxis(values.reshape(shape), -1, 0)
        stream = stream[16 + values.nbytes :]


def randomise(network):
    """Gives weights that half precision holds exactly, also once the batch norms are folded."""
    torch.manual_seed(0)
    for part in network.modules():
        if isinstance(part, nn.BatchNorm2d):
            part.eps = 2**-10
            part.running_var = 4.0 ** torch.randint(-1, 2, part.running_var.shape) - part.eps
            part.running_mean = torch.randint(-8, 8, part.running_mean.shape) / 16
            part.bias.data = torch.randint(-8, 8, part.bias.shape) / 16
        elif isinstance(part, nn.GroupNorm | nn.LayerNorm):
            part.weight.data = torch.randint(8, 24, part.weight.shape) / 16
            part.bias.data = torch.randint(-8, 8, part.bias.shape) / 16
        elif hasattr(part, "weight"):
            nn.init.kaiming_normal_(part.weight)
            for parameter in part.parameters():
                parameter.data = (parameter.data * 128).round() / 128
    return network.eval()


def split(path):
    content = path.read_bytes()
    end = 8 + int.from_bytes(content[:8], "little")
    return json.loads(content[8:end]), content[end:]


def join(path, header, data):
    text = json.dumps(header).encode()
    path.write_bytes(struct.pack("<Q", len(text)) + text + data)


def graphs(path):
    return json.loads(split(path)[0]["__metadata__"]["graphs"])


def assert_close(found, expected, tolerance):
    expected = expected.detach().numpy()
    assert found.shape == expected.shape
    assert np.abs(found - expected).max() < tolerance * np.ptp(expected)


def make_version_1(path):
    """Rewrites a file of one graph as the first exporter would have."""
    header, data = split(path)
    graph = graphs(path)["main"]
    for layer in graph["layers"]:
        layer.pop("batch_norm", None)
    del header["__metadata__"]["graphs"]
    header["__metadata__"].update(slicefill_format="1", graph=json.dumps(graph))
    join(path, header, data)
