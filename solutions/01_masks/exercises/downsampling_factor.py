from typing import Any

from attngrade.exercise import Case, Draw, Exercise, Mistake, Output

CONVOLUTIONS = "multiplies the strides of convolutions"
POOLING = "counts pooling layers"
NESTED = "finds layers inside nested blocks"
WIDTH = "uses the stride along the width"


def case(topic: str, *layers: Any) -> Case:
    label = "an encoder with these layers"
    if topic == WIDTH:
        label += ", where a stride of 2x1 is 2 along the height"
    if topic == NESTED:
        label += ", where each inner list is a block"
    return Case(topic, label, {"encoder": list(layers)})


def visible(draw: Draw) -> list[Case]:
    return [
        case(CONVOLUTIONS, "conv3 stride 2", "relu", "conv5 stride 3"),
        case(CONVOLUTIONS, "conv3 stride 2", "conv3 stride 1", "norm", "conv3 stride 2"),
        case(CONVOLUTIONS, "conv3 stride 1"),
        case(CONVOLUTIONS, "conv5 stride 5", "relu", "conv3 stride 3", "conv3 stride 2"),
        case(POOLING, "conv3 stride 3", "relu", "pool2 stride 2"),
        case(POOLING, "pool3 stride 2", "conv1 stride 1", "pool2 stride 2x2"),
        case(NESTED, ["conv3 stride 2", "relu"], "conv3 stride 3"),
        case(NESTED, [["conv3 stride 2"], "conv3 stride 2"], ["conv5 stride 2"]),
        case(WIDTH, "conv3 stride 2x3", "conv3 stride 2x1"),
        case(WIDTH, "conv3 stride 1x2", "pool3 stride 3x2"),
    ]


def hidden(draw: Draw) -> list[Case]:
    return [
        case(CONVOLUTIONS, *["conv3 stride 2", "norm", "relu"] * 4),
        case(CONVOLUTIONS, "conv7 stride 5", "conv1 stride 1", "conv5 stride 3"),
        case(CONVOLUTIONS, "relu"),
        case(POOLING, "pool3 stride 3", "pool3 stride 1", "conv7 stride 4"),
        case(NESTED, ["conv3 stride 3", [["relu", ["conv3 stride 3"]]]], "norm"),
        case(WIDTH, "conv5 stride 2x5", "pool2 stride 2x1", "conv3 stride 1x2"),
    ]


EXERCISE = Exercise(
    points=2,
    outputs=[Output("factor")],
    visible=visible,
    hidden=hidden,
    mistakes=[
        Mistake(
            "strides added",
            {"factor = 1": "factor = 0", "factor *=": "factor +="},
            "Your result is the sum of the strides. If one layer halves the width and the next "
            "keeps a third of that, how much is left?",
        ),
        Mistake(
            "pooling ignored",
            {"(nn.Conv2d, nn.MaxPool2d)": "nn.Conv2d"},
            "You count the convolutions only. A pooling layer has a stride, too.",
        ),
        Mistake(
            "nested blocks skipped",
            {"encoder.modules()": "encoder.children()"},
            "You see the encoder's top level only, and miss layers inside nested blocks. "
            "Which method of `nn.Module` goes all the way down?",
        ),
        Mistake(
            "stride along the height",
            {"layer.stride[1]": "layer.stride[0]"},
            "Your result is the factor along the height. A stride is given as (height, width).",
        ),
        Mistake(
            "every layer halves",
            {"layer.stride if isinstance(layer.stride, int) else layer.stride[1]": "2"},
            "You double the factor at every convolution or pooling layer, but strides can be 1, "
            "3 or anything else. Ask each layer for its own.",
        ),
        Mistake(
            "pooling stride taken for a pair",
            {"layer.stride if isinstance(layer.stride, int) else ": ""},
            "You index into every stride, but `nn.MaxPool2d(2).stride` is a plain int. "
            "Handle both an int and a pair.",
        ),
        Mistake(
            "always 16",
            {"return factor": "return 16"},
            "You return 16 for every encoder. That is right for ours, but the point is to read it "
            "from the layers that you are given.",
        ),
    ],
    right_answers={
        "math.prod and hasattr": """
            strides = [m.stride for m in encoder.modules() if hasattr(m, "stride")]
            return math.prod(s[-1] if isinstance(s, tuple) else s for s in strides)
        """,
        "recursion": """
            own = torch.tensor(getattr(encoder, "stride", 1)).flatten()[-1].item()
            return own * math.prod(downsampling_factor(child) for child in encoder.children())
        """,
    },
    harmless_mutants={
        "if isinstance(layer, (nn.MaxPool2d, nn.Conv2d)):": "the same two types",
    },
)
