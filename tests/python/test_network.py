"""The exporter and the C runner, against PyTorch and against damaged model files."""

import json
import os
import struct
import subprocess
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional

from slicefill_train.export import export

RUNNER = Path(os.environ.get("SLICEFILL_BUILD", "build")) / "lib" / "run_network"

# The largest error allowed, as a share of the output's range. bfloat16 keeps 8 bits.
TOLERANCES = {"plain": 1e-5, "onednn": 1e-5, "onednn-bf16": 1e-2}


@pytest.fixture(params=TOLERANCES)
def backend(request):
    if request.param not in subprocess.check_output([RUNNER], text=True).split():
        pytest.skip(f"this build or this CPU has no {request.param} back end")
    return request.param


def run(backend, model, inputs, method="test"):
    """The finished runner, given tensors in PyTorch's layout with a batch of one."""
    stream = b""
    for tensor in inputs:
        volume = tensor[0] if tensor.dim() == 5 else tensor[0, :, None]
        values = volume.permute(1, 2, 3, 0).numpy()
        stream += struct.pack("4i", *values.shape) + values.tobytes()
    return subprocess.run([RUNNER, backend, model, method], input=stream, capture_output=True)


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
        elif hasattr(part, "weight"):
            nn.init.kaiming_normal_(part.weight)
            for parameter in part.parameters():
                parameter.data = (parameter.data * 128).round() / 128
    return network.eval()


def assert_matches_pytorch(backend, network, shapes, folder):
    export(randomise(network), folder / "model", "test", 1)
    inputs = [torch.randn(1, *shape) for shape in shapes]
    result = run(backend, folder / "model", inputs)
    assert result.returncode == 0, result.stderr
    for tensor, found in zip(inputs, outputs(result.stdout), strict=True):
        expected = network(tensor)[0].detach().numpy()
        expected = expected if tensor.dim() == 5 else expected[:, None]
        assert found.shape == expected.shape
        assert np.abs(found - expected).max() < TOLERANCES[backend] * np.ptp(expected)


def block(taken, given, stride=1):
    conv = nn.Conv2d(taken, given, 3, stride, 1, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(given), nn.ReLU(inplace=True))


class ResidualUNet(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem, self.down, self.mix = block(16, 32), block(32, 80, 2), block(80, 80)
        self.residual, self.narrow = nn.Conv2d(80, 80, 3, padding=1), nn.Conv2d(80, 32, 1)
        self.up, self.last = nn.Upsample(scale_factor=2), block(32, 32)
        self.head, self.direct = nn.Conv2d(32, 1, 1), nn.Conv2d(16, 1, 1)

    def forward(self, x):
        skip = self.stem(x)
        low = self.down(skip)
        low = functional.relu(low + self.residual(self.mix(low)))
        return self.head(self.last(self.up(self.narrow(low)) + skip)) + self.direct(x)


class VolumeUNet(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem, self.pool = nn.Conv3d(2, 8, 3, padding=1), nn.MaxPool3d(2)
        self.low, self.up = nn.Conv3d(8, 19, 3, padding=1), nn.ConvTranspose3d(19, 7, 2, 2)
        self.head = nn.Conv3d(15, 3, 3, padding=1)

    def forward(self, x):
        skip = self.stem(x).relu()
        return self.head(torch.cat([skip, self.up(self.low(self.pool(skip))).relu()], dim=1))


class Tangle(nn.Module):
    """Values with several readers, which neither fusion nor a reused buffer may spoil."""

    def __init__(self):
        super().__init__()
        self.a, self.b, self.c = (nn.Conv2d(5, 5, 3, padding=1) for _ in range(3))
        self.same = nn.Identity()

    def forward(self, x):
        a = self.a(x) + x
        b = self.b(a) + a
        c = self.c(b)
        d = torch.relu(self.same(c)) + c
        e = self.a(d).relu() + a
        return torch.cat([e + e, x.relu(), b, x], 1)


def test_a_2d_residual_network_matches_pytorch_as_sizes_come_and_go(backend, tmp_path):
    sizes = [(24, 24), (2, 2), (72, 40), (24, 24), (8, 256), (6, 10)]
    assert_matches_pytorch(backend, ResidualUNet(), [(16, *size) for size in sizes], tmp_path)


def test_a_3d_network_matches_pytorch(backend, tmp_path):
    assert_matches_pytorch(backend, VolumeUNet(), [(2, 8, 16, 22), (2, 2, 2, 2)], tmp_path)


def test_values_with_several_readers_survive(backend, tmp_path):
    assert_matches_pytorch(backend, Tangle(), [(5, 9, 13), (5, 1, 1)], tmp_path)


def test_windows_that_differ_along_each_axis(backend, tmp_path):
    network = nn.Sequential(
        nn.Conv3d(3, 6, (1, 5, 2), (2, 1, 3), (0, 1, 3)),
        nn.MaxPool3d((2, 1, 3), (1, 2, 2)),
        nn.Upsample(scale_factor=(1, 3, 2)),
        nn.ConvTranspose3d(6, 4, (3, 1, 2), (3, 1, 2)),
        nn.Conv3d(4, 5, 1, (1, 2, 1), (1, 0, 2)),
    )
    assert_matches_pytorch(backend, network, [(3, 7, 11, 17)], tmp_path)


def test_the_smallest_half_precision_weights_are_read_exactly(tmp_path):
    conv = nn.Conv2d(1, 4, 1, bias=False)
    weights = [2.0**-24, -(2.0**-15), 2.0**-14, -65504.0]
    conv.weight.data = torch.tensor(weights).view(4, 1, 1, 1)
    export(nn.Sequential(conv), tmp_path / "model", "test", 1)
    (found,) = outputs(run("plain", tmp_path / "model", [torch.ones(1, 1, 1, 1)]).stdout)
    assert found.ravel().tolist() == weights


def split(path):
    content = path.read_bytes()
    end = 8 + int.from_bytes(content[:8], "little")
    return json.loads(content[8:end]), content[end:]


def join(path, header, data):
    text = json.dumps(header).encode()
    path.write_bytes(struct.pack("<Q", len(text)) + text + data)


def test_norms_sums_and_relus_need_no_layers_of_their_own(tmp_path):
    export(ResidualUNet(), tmp_path / "model", "test", 1)
    graph = json.loads(split(tmp_path / "model")[0]["__metadata__"]["graph"])
    assert sorted(layer["op"] for layer in graph["layers"]) == ["conv"] * 8 + ["upsample"]


@pytest.mark.parametrize(
    "step",
    [
        nn.Sigmoid(),
        nn.Conv2d(2, 2, 3, dilation=2),
        nn.Conv2d(2, 2, 3, padding=1, padding_mode="reflect"),
        nn.ConvTranspose2d(2, 2, 3, 2),
        nn.Upsample(scale_factor=2, mode="bilinear"),
        nn.Upsample(scale_factor=1.5),
        nn.MaxPool2d(3, padding=1),
        nn.BatchNorm2d(2),
    ],
    ids=str,
)
def test_export_refuses_what_the_runner_cannot_do(step, tmp_path):
    with pytest.raises(ValueError, match="cannot export _2"):
        export(nn.Sequential(nn.Conv2d(2, 2, 1), nn.ReLU(), step), tmp_path / "model", "test", 1)
    assert not list(tmp_path.iterdir())


@pytest.fixture
def model(tmp_path):
    export(VolumeUNet(), tmp_path / "model.safetensors", "test", 1)
    return tmp_path / "model.safetensors"


def assert_refused(model, cause, inputs=()):
    result = run("plain", model, inputs)
    (line,) = result.stderr.decode().splitlines()
    assert result.returncode == 1
    assert str(model) in line
    assert cause in line


def test_a_missing_file_a_folder_and_another_kind_of_file(tmp_path):
    assert_refused(tmp_path / "absent", "No such file")
    assert_refused(tmp_path, "directory")
    (tmp_path / "notes").write_text("These are not weights.")
    assert_refused(tmp_path / "notes", "not a safetensors file")
    join(tmp_path / "list", [], b"")
    assert_refused(tmp_path / "list", "not a JSON object")


@pytest.mark.parametrize(
    ("kept", "cause"), [(0, "too short"), (100, "ends inside its header"), (-1, "ends before")]
)
def test_a_truncated_file(model, kept, cause):
    model.write_bytes(model.read_bytes()[:kept])
    assert_refused(model, cause)


@pytest.mark.parametrize(
    ("entry", "key", "value", "cause"),
    [
        ("__metadata__", "slicefill_format", "2", "needs a newer slicefill"),
        ("__metadata__", "slicefill_format", None, "not a slicefill model"),
        ("__metadata__", "method", "other\nlines", "made for the method 'other?lines'"),
        ("__metadata__", "features", "7", "version 7 of the features"),
        ("__metadata__", "graph", "{", "graph must be JSON"),
        ("__metadata__", "graph", None, "graph must be JSON"),
        ("1.weights", "dtype", "I16", "is I16"),
        ("1.weights", "shape", [3, 3, 2, 8], "shape of 5 positive sizes"),
        ("1.weights", "shape", [3, 3, 3, -2, -8], "shape of 5 positive sizes"),
        ("1.weights", "shape", [2**30] * 5, "do not match its shape"),
        ("1.weights", "shape", [3, 3, 3, 4, 4], "take 4 channels"),
        ("1.weights", "shape", [3, 3, 6, 2, 4], "its bias has 8"),
        ("1.bias", "data_offsets", [16, 0], "do not match its shape"),
        ("1.bias", "data_offsets", [-16, 0], "do not match its shape"),
        ("1.bias", "data_offsets", [2**62, 2**62 + 16], "do not match its shape"),
        ("1.bias", "data_offsets", [10**8, 10**8 + 16], "ends before"),
    ],
)
def test_a_wrong_header(model, entry, key, value, cause):
    header, data = split(model)
    header[entry][key] = value
    join(model, header, data)
    assert_refused(model, cause)


@pytest.mark.parametrize(
    ("number", "key", "value", "cause"),
    [
        (1, "op", "attention", "unknown operation 'attention'"),
        (1, "inputs", [1], "'inputs' must list earlier layers"),
        (1, "inputs", [0, 0], "'inputs' must list earlier layers"),
        (1, "inputs", [], "'inputs' must list earlier layers"),
        (1, "weights", "absent", "tensor 'absent' is missing"),
        (1, "bias", 3, "'weights' and 'bias' must name tensors"),
        (1, "stride", [0, 1, 1], "'stride' must be"),
        (1, "padding", [1, 1, 10**9], "'padding' must be"),
        (1, "add", 0, "'add' must be an earlier layer of 8 channels"),
        (1, "add", -1, "'add' must be"),
        (1, "relu", "yes", "'relu' must be"),
        (2, "kernel", [2, 2], "'kernel' must be"),
        (5, "scale", [3, 1, 1], "its scale does not divide"),
    ],
)
def test_a_wrong_layer(model, number, key, value, cause):
    header, data = split(model)
    graph = json.loads(header["__metadata__"]["graph"])
    graph["layers"][number - 1][key] = value
    header["__metadata__"]["graph"] = json.dumps(graph)
    join(model, header, data)
    assert_refused(model, f"layer {number}: {cause}")


def test_weights_that_are_not_finite(model):
    header, data = split(model)
    join(model, header, b"\xff" * len(data))
    assert_refused(model, "not finite")


def test_single_precision_tensors_give_the_same_result(model):
    inputs = [torch.randn(1, 2, 2, 4, 4)]
    expected = run("plain", model, inputs).stdout
    header, data = split(model)
    for name in header.keys() - {"__metadata__"}:
        header[name].update(dtype="F32", data_offsets=[2 * x for x in header[name]["data_offsets"]])
    join(model, header, np.frombuffer(data, "<f2").astype("<f4").tobytes())
    assert run("plain", model, inputs).stdout == expected != b""


@pytest.mark.parametrize(
    ("shape", "cause"),
    [((3, 2, 2, 2), "takes 2 channels"), ((2, 1, 2, 2), "layer 2"), ((2, 2, 2, 5), "layer 6")],
)
def test_an_input_that_the_model_does_not_fit(model, shape, cause):
    assert_refused(model, cause, [torch.zeros(1, *shape)])
