import torch
from torch import Tensor

from attngrade.exercise import Case, Draw, Exercise, Mistake, Output

PLAIN = "gives the log of the mel power"
FLOOR = "raises what is far below the clip's largest value"
BATCH = "gives each clip a floor of its own"
SILENCE = "copes with silence"


def cases(draw: Draw, columns: int, bands: int) -> list[Case]:
    """Noise, whose loudness changes only over time: rounding then stays small in every column."""

    def case(topic: str, label: str, waves: Tensor) -> Case:
        edges = torch.linspace(0, 200, bands + 2)[:, None]
        triangles = (1 - (torch.arange(201) - edges[1:-1]).abs() / edges[1]).clamp(min=0)
        filters = triangles * (0.02 + 0.02 * draw.uniform(bands, 1))
        inputs = {"waves": waves, "filters": filters}
        # A wrong window shows only at 1e-4. A floor may be a plain number, with no gradient.
        return Case(topic, label, inputs, tolerance=3e-5, gradients=topic == PLAIN)

    def noise(*loudness: float, samples: int = 160 * columns) -> Tensor:
        return torch.tensor(loudness)[:, None] * draw.normal(len(loudness), samples)

    def fading(start: Tensor, end: Tensor) -> Tensor:
        # Off the windows' grid, or one would catch the loud part with its near-zero edge alone.
        return torch.cat([start[:, :500], end], dim=1)

    click = noise(0, samples=160 * columns + 160)
    click[0, -1] = 10 + draw.uniform(1)
    faint_band = case(FLOOR, "a band whose filter is nearly 0", noise(2))
    faint_band.inputs["filters"][1] *= 1e-10
    return [
        case(PLAIN, "two clips of noise", noise(0.3, 0.1)),
        case(PLAIN, "a length that 160 does not divide", noise(0.2, samples=160 * columns + 250)),
        case(FLOOR, "a clip that ends very quietly", fading(noise(0.5), noise(1e-5))),
        case(FLOOR, "a loud clip that ends in zeros", fading(noise(20), noise(0))),
        case(FLOOR, "a click that is loudest in the dropped column", click),
        faint_band,
        case(BATCH, "a loud clip beside a very quiet one", noise(20, 3e-4)),
        case(BATCH, "three clips that fade", fading(noise(0.05, 3, 0.4), noise(0, 0, 0))),
        case(SILENCE, "a very quiet clip that ends in zeros", fading(noise(1e-4), noise(0))),
        case(SILENCE, "a clip of zeros", noise(0)),
    ]


PEAK = "logs.amax(dim=(1, 2), keepdim=True)"
NO_GRADIENT = "the floor may be taken as a plain number"
POWER = ".abs().square()"

EXERCISE = Exercise(
    points=3,
    outputs=[Output("log-mel", ("clip", "band", "column"))],
    visible=lambda draw: cases(draw, columns=5, bands=4),
    hidden=lambda draw: cases(draw, columns=9, bands=7),
    mistakes=[
        Mistake(
            "no window",
            {"torch.hann_window(": "torch.ones("},
            "You cut the windows out with hard edges, which smears each frequency over the "
            "others. Pass a Hann window to `stft`.",
        ),
        Mistake(
            "Hamming window",
            {"hann_window": "hamming_window"},
            "Your window is Hamming's. Whisper's is Hann's.",
        ),
        Mistake(
            "last column kept",
            {"[:, :, :-1]": ""},
            "You have one column too many. Whisper drops the last one.",
        ),
        Mistake(
            "first column dropped",
            {":-1]": "1:]"},
            "You drop the first column, so everything is 10 ms early. Drop the last.",
        ),
        Mistake(
            "last frequency dropped",
            {"[:, :, :-1]": "[:, :-1]"},
            "You drop the last frequency, which leaves 200. The columns are on the last axis.",
        ),
        Mistake(
            "magnitude",
            {".square()": ""},
            "You filter the absolute values. The power is their square.",
        ),
        Mistake(
            "real part only",
            {POWER: ".real.square()"},
            "You use the real part alone. The power of a + bi is a² + b².",
        ),
        Mistake(
            "squared after the filters",
            {".square()": "", "(filters @ power)": "(filters @ power).square()"},
            "You sum the absolute values into bands, and square afterwards. Square first.",
        ),
        Mistake(
            "natural logarithm",
            {"log10()": "log()"},
            "Your logarithm is the natural one. Whisper's has base 10.",
        ),
        Mistake(
            "decibels",
            {"log10()": "log10() * 10"},
            "You multiply the logarithm by 10, as for decibels. Whisper does not.",
        ),
        Mistake(
            "log of zero",
            {".clamp(min=1e-10)": ""},
            "You take the logarithm of 0 where a clip is silent. Raise the power to at least "
            "1e-10 first.",
        ),
        Mistake(
            "constant added",
            {".clamp(min=1e-10)": ".add(1e-10)"},
            "You add 1e-10 to every power, which changes the very small ones. Raise only those "
            "that are below it.",
        ),
        Mistake(
            "no floor",
            {".clamp(min=floor)": ""},
            "Nothing is raised to 8 below the clip's largest value, so its quiet parts sink too "
            "far.",
        ),
        Mistake(
            "one floor for the batch",
            {PEAK: "logs.max()"},
            "Your floor comes from the loudest clip in the batch, which wipes out a quiet one. "
            "Each clip has its own.",
        ),
        Mistake(
            "a floor for each column",
            {"dim=(1, 2)": "dim=1"},
            "Each of your columns has a floor of its own. There is one for the whole clip.",
        ),
        Mistake(
            "a floor for each band",
            {"dim=(1, 2)": "dim=2"},
            "Each of your bands has a floor of its own. There is one for the whole clip.",
        ),
        Mistake(
            "floor at -8",
            {f"{PEAK} - 8": "-8"},
            "Your floor is at -8. It should be 8 below the clip's largest value.",
        ),
        Mistake(
            "not rescaled",
            {" + 4) / 4": ")"},
            "Everything is right but the last step: add 4, and divide by 4.",
        ),
        Mistake(
            "window on the CPU",
            {", device=waves.device": ""},
            "Your window is a new tensor on the CPU, wherever the waves are.",
        ),
        Mistake(
            "symmetric window",
            {"hann_window(400,": "hann_window(400, periodic=False,"},
            "Your Hann window is the symmetric one, as NumPy's is. Whisper's is periodic, which "
            "is torch's default.",
        ),
        Mistake(
            "last column dropped late",
            {"[:, :, :-1]": "", "min=floor)": "min=floor)[:, :, :-1]"},
            "You drop the last column after finding the floor, so it can still set the floor. "
            "Drop it first.",
        ),
    ],
    right_answers={
        "windows cut by hand": """
            frames = F.pad(waves, (200, 200), mode="reflect").unfold(1, 400, 160)[:, :-1]
            spectrum = torch.fft.rfft(frames * torch.hann_window(400).to(waves))
            mel = torch.einsum("btf,mf->bmt", spectrum.real**2 + spectrum.imag**2, filters)
            logs = torch.log10(torch.clamp(mel, 1e-10))
            peak = logs.flatten(1).max(1).values
            return torch.maximum(logs, peak.view(-1, 1, 1) - 8) / 4 + 1
        """,
        "one clip at a time, in double": """
            window = torch.hann_window(400, dtype=torch.double, device=waves.device)
            clips = []
            for wave in waves.double():
                spectrum = torch.stft(wave, 400, 160, window=window, return_complex=True)
                mel = (filters.double() @ spectrum.abs() ** 2)[:, :-1].clamp_min(1e-10)
                clips.append(mel.maximum(mel.max() * 1e-8).log10())
            return (torch.stack(clips).float() + 4) / 4
        """,
    },
    harmless_mutants={
        "floor = logs.amax(dim=(2, 1), keepdim=True) - 8": "the same axes",
        "floor = detached(logs).amax(dim=(1, 2), keepdim=True) - 8": NO_GRADIENT,
        "floor = detached(logs.amax(dim=(1, 2), keepdim=True)) - 8": NO_GRADIENT,
        "floor = detached(logs.amax(dim=(1, 2), keepdim=True) - 8)": NO_GRADIENT,
        "return (logs.clamp(min=detached(floor)) + 4) / 4": NO_GRADIENT,
    },
)
