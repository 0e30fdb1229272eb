"""The exporter and the C runner, against PyTorch and against damaged model files."""

import json

import numpy as np
import pytest
import torch
from network_support import (
    TOLERANCES,
    assert_close,
    graphs,
    join,
    make_version_1,
    outputs,
    randomise,
    run,
    skip_if_absent,
    split,
)
from torch import nn
from torch.nn import functional

from slicefill_train.export import export
from slicefill_train.layers import Attention, ChannelNorm, LocalSeparable, Previous


@pytest.fixture(params=TOLERANCES)
def backend(request):
    return skip_if_absent(request.param)


def assert_matches_pytorch(backend, network, shapes, folder, batch=1, slack=1):
    export(randomise(network), folder / "model", "test", 1)
    inputs = [torch.randn(batch, *shape) for shape in shapes]
    result = run(backend, folder / "model", inputs)
    assert result.returncode == 0, result.stderr
    for tensor, found in zip(inputs, outputs(result.stdout), strict=True):
        expected = network(tensor)
        expected = expected[0] if tensor.dim() == 5 else expected.transpose(0, 1)
        assert_close(found, expected, slack * TOLERANCES[backend])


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


class Step(nn.Module):
    """`function`, between a convolution and a sum and ReLU that the exporter fuses into it."""

    def __init__(self, function, taken, given):
        super().__init__()
        self.function, self.before = function, nn.Conv2d(4, taken, 1)
        self.beside = nn.Conv2d(4, given, 1)

    def forward(self, x):
        beside = self.beside(x)
        return torch.relu(self.function(self.before(x)) + beside)


class Filtered(nn.Module):
    def __init__(self, images, taps):
        super().__init__()
        self.images, self.end, self.filter = images, images * (1 + 2 * taps), LocalSeparable(taps)

    def forward(self, x):
        return self.filter(x[:, : self.images], x[:, self.images : self.end], x[:, 1:2])


STEPS = {
    "sigmoid": (torch.sigmoid, 5, 5),
    "tanh": (nn.Tanh(), 5, 5),
    "gelu": (nn.GELU("tanh"), 5, 5),
    "softsign": (functional.softsign, 5, 5),
    "clamp": (nn.Hardtanh(-0.7, 0.4), 5, 5),
    "slice": (lambda x: x[:, 3:74], 80, 71),
    "product": (lambda x: x[:, :5] * x[:, 5:10], 10, 5),
    "pixel norm": (ChannelNorm(83), 83, 83),
    "group norm": (nn.GroupNorm(3, 75), 75, 75),
    "batch norm after a ReLU": (nn.Sequential(nn.ReLU(), nn.BatchNorm2d(70)), 70, 70),
    "attention": (Attention(3), 63, 21),
    "previous": (Previous(), 5, 5),
    "local separable": (Filtered(2, 5), 22, 1),
    "local separable, most taps": (Filtered(1, 63), 127, 1),
}


@pytest.mark.parametrize("step", STEPS)
def test_each_operation_matches_pytorch_on_a_batch_of_planes(backend, step, tmp_path):
    shapes = [(4, 19, 37), (4, 1, 2)]
    assert_matches_pytorch(backend, Step(*STEPS[step]), shapes, tmp_path, batch=3)


@pytest.mark.parametrize(
    "step",
    [
        nn.AvgPool2d(2),
        nn.AvgPool2d((3, 2), (1, 3)),
        nn.Upsample(scale_factor=2, mode="bilinear"),
        nn.Upsample(scale_factor=(3, 4), mode="bilinear"),
    ],
    ids=str,
)
def test_each_change_of_size_matches_pytorch(backend, step, tmp_path):
    network = nn.Sequential(nn.Conv2d(4, 70, 1), step)
    assert_matches_pytorch(backend, network, [(4, 9, 14), (4, 3, 2)], tmp_path, batch=2)


class Braid(nn.Module):
    """Random steps, each on earlier results, at up to three resolutions. Some have many readers."""

    WIDTH = 16

    def __init__(self, seed, length):
        super().__init__()
        random, width = np.random.default_rng(seed), self.WIDTH
        choices = [  # the change of resolution, the number of inputs, and the step
            (0, 1, lambda: nn.Conv2d(width, width, 3, padding=1)),
            (0, 1, lambda: nn.Conv2d(width, width, (7, 1), padding=(3, 0))),
            (0, 2, lambda: nn.Conv2d(2 * width, width, 1)),
            (0, 1, nn.Softsign),
            (0, 1, lambda: nn.GroupNorm(2, width)),
            (0, 1, lambda: nn.Sequential(Filtered(1, 7), nn.Conv2d(1, width, 1))),
            (1, 1, lambda: nn.AvgPool2d(2)),
            (1, 1, lambda: nn.Conv2d(width, width, 3, 2, 1)),
            (1, 1, lambda: nn.MaxPool2d(1, 2)),
            (-1, 1, lambda: nn.Upsample(scale_factor=2, mode="bilinear")),
            (-1, 1, lambda: nn.Upsample(scale_factor=2)),
            (-1, 1, lambda: nn.ConvTranspose2d(width, width, 2, 2)),
        ]
        self.first, self.steps, self.wiring = nn.Conv2d(2, width, 1), nn.ModuleList(), []
        levels = np.array([0])
        while len(self.steps) < length:
            change, count, make = choices[random.integers(len(choices))]
            if 0 <= levels[-1] + change <= 2:
                others = random.choice(np.flatnonzero(levels == levels[-1]), count - 1).tolist()
                addends = random.permutation(np.flatnonzero(levels == levels[-1] + change))
                self.wiring.append(([-1, *others], addends[: random.integers(2)].tolist()))
                self.steps.append(make())
                levels = np.append(levels, levels[-1] + change)

    def forward(self, x):
        results = [self.first(x)]
        for step, (inputs, addends) in zip(self.steps, self.wiring, strict=True):
            result = step(torch.cat([results[i] for i in inputs], 1))
            for addend in addends:
                result = result + results[addend]
            results.append(result.tanh())
        return results[-1]


# These networks magnify rounding errors, too much for bfloat16.
@pytest.mark.parametrize("backend", ["plain", "onednn"], indirect=True)
@pytest.mark.parametrize("seed", range(8))
def test_large_planes_run_in_bands_with_the_same_result(backend, seed, tmp_path):
    shapes = [(2, *size) for size in [(260, 268), (8, 2052), (12, 12), (844, 20)]]
    assert_matches_pytorch(backend, Braid(seed, 14), shapes, tmp_path, slack=20)


def test_bands_through_a_long_chain_and_uneven_windows(backend, tmp_path):
    network = nn.Sequential(
        nn.Conv2d(2, 3, (4, 2), (3, 1), (3, 0)),
        nn.Upsample(scale_factor=(3, 1), mode="bilinear"),
        *(nn.Softsign() for _ in range(70)),
        nn.Conv2d(3, 3, 1, padding=(2, 0)),
        nn.AvgPool2d((5, 1), 1),
        nn.Upsample(scale_factor=(5, 1)),
    )
    assert_matches_pytorch(backend, network, [(2, 211, 301), (2, 1, 9001)], tmp_path, slack=3)


def unchanged(channels):
    conv = nn.Conv2d(channels, channels, 1, bias=False)
    nn.init.dirac_(conv.weight)
    return conv


@pytest.mark.parametrize("function", [nn.Sigmoid(), nn.Tanh(), nn.GELU("tanh")], ids=str)
def test_functions_are_accurate_however_large_the_value(function, tmp_path):
    sizes = torch.cat([torch.linspace(0, 20, 2001), torch.logspace(-20, 20, 81)])
    values = torch.cat([sizes, -sizes]).view(1, 1, 2, -1)
    export(nn.Sequential(unchanged(1), function), tmp_path / "model", "test", 1)
    (found,) = outputs(run("plain", tmp_path / "model", [values]).stdout)
    np.testing.assert_allclose(found, function(values.double()), rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize(
    ("step", "spread", "offset"),
    [(Attention(1), 10, 0), (nn.GroupNorm(2, 6), 1, 100), (ChannelNorm(6), 1, 100)],
    ids=["scores in the hundreds", "a group far from zero", "a pixel far from zero"],
)
def test_large_values_lose_no_accuracy(step, spread, offset, tmp_path):
    values = torch.randn(1, 6, 15, 15, generator=torch.manual_seed(0)) * spread + offset
    export(nn.Sequential(unchanged(6), step), tmp_path / "model", "test", 1)
    (found,) = outputs(run("plain", tmp_path / "model", [values]).stdout)
    assert_close(found, step.double()(values.double()).transpose(0, 1), TOLERANCES["plain"])


def test_a_sequence_goes_on_from_run_to_run(tmp_path):
    export(nn.Sequential(unchanged(1), Previous()), tmp_path / "model", "test", 1)
    slices = torch.arange(1.0, 6).view(5, 1, 1, 1).expand(5, 1, 2, 3)

    def given(*sequence):
        result = run("plain", tmp_path / "model", slices.split([2, 1, 2]), *sequence)
        return [found[0, :, 1, 2].tolist() for found in outputs(result.stdout)]

    assert given() == [[0, 1], [0], [0, 4]]
    assert given("main") == [[0, 1], [2], [3, 4]]
    assert given("main", "remember") == [[2], [3, 4]]
    result = run("plain", tmp_path / "model", [slices, slices.transpose(2, 3)], "main")
    assert b"must follow one of its own size" in result.stderr


def test_the_smallest_half_precision_weights_are_read_exactly(tmp_path):
    conv = nn.Conv2d(1, 4, 1, bias=False)
    weights = [2.0**-24, -(2.0**-15), 2.0**-14, -65504.0]
    conv.weight.data = torch.tensor(weights).view(4, 1, 1, 1)
    export(nn.Sequential(conv), tmp_path / "model", "test", 1)
    (found,) = outputs(run("plain", tmp_path / "model", [torch.ones(1, 1, 1, 1)]).stdout)
    assert found.ravel().tolist() == weights


def test_norms_sums_and_relus_need_no_layers_of_their_own(tmp_path):
    export(ResidualUNet(), tmp_path / "model", "test", 1)
    graph = graphs(tmp_path / "model")["main"]
    assert sorted(layer["op"] for layer in graph["layers"]) == ["conv"] * 8 + ["upsample"]


@pytest.mark.parametrize(
    "step",
    [
        nn.SiLU(),
        nn.GELU(),
        nn.Conv2d(2, 2, 3, dilation=2),
        nn.Conv2d(2, 2, 3, padding=1, padding_mode="reflect"),
        nn.ConvTranspose2d(2, 2, 3, 2),
        nn.Upsample(scale_factor=2, mode="bilinear", align_corners=True),
        nn.Upsample(scale_factor=2, mode="bicubic"),
        nn.Upsample(scale_factor=1.5),
        nn.MaxPool2d(3, padding=1),
        nn.AvgPool2d(2, divisor_override=1),
        nn.BatchNorm2d(2, track_running_stats=False),
        nn.GroupNorm(1, 2, affine=False),
        nn.LayerNorm(2),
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
        ("__metadata__", "slicefill_format", "3", "needs a newer slicefill"),
        ("__metadata__", "slicefill_format", None, "not a slicefill model"),
        ("__metadata__", "method", "other\nlines", "made for the method 'other?lines'"),
        ("__metadata__", "features", "7", "version 7 of the features"),
        ("__metadata__", "graphs", "{", "graph must be JSON"),
        ("__metadata__", "graphs", None, "graph must be JSON"),
        ("__metadata__", "graphs", '{"other": {}}', "no graph named 'main'"),
        ("main.1.weights", "dtype", "I16", "is I16"),
        ("main.1.weights", "shape", [3, 3, 2, 8], "shape of 5 positive sizes"),
        ("main.1.weights", "shape", [3, 3, 3, -2, -8], "shape of 5 positive sizes"),
        ("main.1.weights", "shape", [2**30] * 5, "do not match its shape"),
        ("main.1.weights", "shape", [3, 3, 3, 4, 4], "take 4 channels"),
        ("main.1.weights", "shape", [3, 3, 6, 2, 4], "its bias has 8"),
        ("main.1.bias", "data_offsets", [16, 0], "do not match its shape"),
        ("main.1.bias", "data_offsets", [-16, 0], "do not match its shape"),
        ("main.1.bias", "data_offsets", [2**62, 2**62 + 16], "do not match its shape"),
        ("main.1.bias", "data_offsets", [10**8, 10**8 + 16], "ends before"),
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
        (1, "op", "fourier", "unknown operation 'fourier'"),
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
    change_layer(model, number, {key: value})
    assert_refused(model, f"layer {number}: {cause}")


def change_layer(model, number, settings):
    header, data = split(model)
    described = graphs(model)
    described["main"]["layers"][number - 1].update(settings)
    header["__metadata__"]["graphs"] = json.dumps(described)
    join(model, header, data)


NORM = {"op": "norm", "over": "group", "groups": 2, "epsilon": 1, "bias": "main.1.bias"}


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"op": "mean_pool", "kernel": [0, 1, 1]}, "'kernel' must be"),
        ({"op": "bilinear", "scale": [2, 2, 2]}, "its scale along z must be 1"),
        ({"op": "slice", "first": 8, "count": 1}, "'first' must be a whole number from 0 to 7"),
        ({"op": "slice", "first": 6, "count": 3}, "'count' must be a whole number from 1 to 2"),
        ({"op": "product"}, "'inputs' must list earlier layers, exactly 2"),
        ({"op": "product", "inputs": [1, 0]}, "both its inputs must have 8 channels"),
        ({"op": "function", "function": "sine"}, "unknown function 'sine'"),
        ({"op": "function", "function": "clamp", "low": 1, "high": 0}, "'high' must be"),
        ({"op": "function", "function": "clamp", "low": -1e300, "high": 0}, "'low' must be"),
        (NORM | {"over": "batch"}, "unknown extent 'batch'"),
        (NORM | {"epsilon": 0}, "'epsilon' must be"),
        (NORM | {"groups": 3}, "its groups do not divide its 8 channels"),
        (NORM | {"weights": "main.3.bias"}, "its weights take 19 channels"),
        ({"op": "attention", "heads": 1}, "8 channels are not queries, keys and values"),
        ({"op": "local_separable", "inputs": [0, 1], "taps": 1}, "'inputs' must list"),
        ({"op": "local_separable", "inputs": [0, 1, 0], "taps": 2}, "'taps' must be odd"),
        ({"op": "local_separable", "inputs": [0, 1, 0], "taps": 65}, "'taps' must be a whole"),
        ({"op": "local_separable", "inputs": [0, 1, 0], "taps": 3}, "its kernels must have 12"),
    ],
)
def test_wrong_settings_of_an_operation(model, settings, cause):
    change_layer(model, 2, settings)
    assert_refused(model, f"layer 2: {cause}")


def test_the_limits_of_attention(tmp_path):
    model = tmp_path / "model"
    export(nn.Sequential(nn.Conv2d(1, 3 * 130, 1), Attention(2)), model, "test", 1)
    assert_refused(model, "more than 16384 pixels", [torch.zeros(1, 1, 128, 129)])
    for heads, cause in [(0, "'heads' must be"), (3, "do not divide"), (1, "more than 128")]:
        change_layer(model, 2, {"heads": heads})
        assert_refused(model, cause)


def test_a_version_1_file_gives_the_same_result(model):
    inputs = [torch.randn(1, 2, 2, 4, 4)]
    expected = run("plain", model, inputs).stdout
    make_version_1(model)
    assert run("plain", model, inputs).stdout == expected != b""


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
