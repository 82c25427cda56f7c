from functools import partial

from attngrade.clip_cases import clip_case
from attngrade.exercise import Case, Draw, Exercise, Mistake, Output

PLAIN = "averages each window, then takes a softmax"
SHORT = "copes with a short last window"
PADDED = "keeps the padding out of the averages"
EMPTY = "stays finite in a window with no real frame"
STRIDE = "takes any stride"


def cases(draw: Draw, time: int, experts: int) -> list[Case]:
    """`time` is a multiple of 4."""
    case = partial(clip_case, draw, channels=experts, name="logits")
    large = case(PLAIN, [2 * time])
    large.inputs["logits"] += 200
    large.label = f"logits near 200, and {large.label}"
    zeros = case(PLAIN, [time + 4])
    zeros.inputs["logits"][:, 1::4] = 0
    zeros.label = f"real frames whose logits are 0, and {zeros.label}"
    return [
        case(PLAIN, [time + 8] * 2),
        large,
        zeros,
        case(SHORT, [time + 2] * 2),
        case(SHORT, [time + 3]),
        case(SHORT, [1] * 6),
        case(PADDED, [time, time - 1, time - 3, time - 2]),
        case(PADDED, [time + 1, time + 2], time=time + 4),
        case(EMPTY, [time + 8, 4]),
        case(EMPTY, [4, time], time=time + 8),
        case(STRIDE, [3 * time] * 2, stride=3),
        case(STRIDE, [time - 1], stride=1),
        case(STRIDE, [2 * time - 2, 2], time=2 * time, stride=5),
    ]


COUNTS = "real.sum(dim=2).clamp(min=1)"
RESULT = "(sums / counts).softmax(dim=-1)"

EXERCISE = Exercise(
    points=4,
    outputs=[Output("weights", ("clip", "token", "expert"))],
    visible=lambda draw: cases(draw, time=8, experts=3),
    hidden=lambda draw: cases(draw, time=20, experts=8),
    mistakes=[
        Mistake(
            "softmax first",
            {"F.pad(logits,": "F.pad(logits.softmax(dim=-1),", RESULT: "sums / counts"},
            "You take a softmax of each frame, and average the weights. Average the logits, and "
            "take one softmax for each window.",
        ),
        Mistake(
            "no softmax",
            {".softmax(dim=-1)": ""},
            "You return the averaged logits. Weights must be positive and sum to 1.",
        ),
        Mistake(
            "softmax over time",
            {"softmax(dim=-1)": "softmax(dim=1)"},
            "Your weights sum to 1 over the tokens. Each token's must sum to 1 over the experts.",
        ),
        Mistake(
            "summed",
            {"sums / counts": "sums"},
            "You sum each window's logits and never divide, so your weights are too sharp.",
        ),
        Mistake(
            "lengths ignored",
            {"padding_mask(lengths,": "padding_mask(torch.full_like(lengths, time),"},
            "`lengths` has no effect, so a shorter clip's padding goes into its last average.",
        ),
        Mistake(
            "plain mean of every window",
            {" * real)": ")", COUNTS: "stride"},
            "You take a plain mean of each window. That counts the batch's padding, and the "
            "zeros that fill up the last window.",
        ),
        Mistake(
            "padding in the count",
            {COUNTS: "stride"},
            "Padding adds nothing to your sums, but you still divide by `stride`. Divide by the "
            "number of real frames in the window.",
        ),
        Mistake(
            "padding in the sum",
            {" * real)": ")"},
            "You count the real frames only, but the padding's logits are still in your sums. "
            "They are not zero.",
        ),
        Mistake(
            "empty window gives NaN",
            {".clamp(min=1)": ""},
            "A window with no real frame gives 0 / 0. Its weights do not matter, but they must "
            "be finite, or the NaN spreads.",
        ),
        Mistake(
            "NaN hidden afterwards",
            {".clamp(min=1)": "", RESULT: f"{RESULT}.nan_to_num()"},
            "You replace the NaN of an empty window afterwards, but it comes back in the "
            "backward pass. Avoid the division by 0 itself.",
        ),
        Mistake(
            "short window dropped",
            {"math.ceil(time / stride)": "max(1, time // stride)"},
            "You drop the last window when it is short. The subsampler still makes a token of "
            "it, which needs weights.",
        ),
        Mistake(
            "one window too many",
            {"math.ceil(time / stride)": "time // stride + 1"},
            "When the stride divides T, you add a whole empty window. Eight frames make two.",
        ),
        Mistake(
            "mask inverted",
            {"~padding_mask": "padding_mask"},
            "You average the padding and leave out the real frames. `padding_mask` is True at "
            "padding.",
        ),
        Mistake(
            "padded at the front",
            {"0, windows * stride - time)": "windows * stride - time, 0)"},
            "You lengthen the time axis at its start, which shifts every window. `F.pad` takes "
            "(before, after) for each axis.",
        ),
        Mistake(
            "windows interleaved",
            {
                "padded.reshape(batch, windows, stride, num_experts)": "padded.reshape("
                "batch, stride, windows, num_experts).transpose(1, 2)"
            },
            "Your windows take frames from all over the clip. In the reshape, the axis that "
            "counts the windows comes before the one within a window.",
        ),
        Mistake(
            "first frame only",
            {RESULT: "logits[:, ::stride].softmax(dim=-1)"},
            "You take each window's first frame, and ignore the others. Average them.",
        ),
        Mistake(
            "stride fixed",
            {"windows = ": "stride = 4\nwindows = "},
            "Your windows always have 4 frames. Use the `stride` that you are given.",
        ),
        Mistake(
            "exp overflows",
            {RESULT: "(e := (sums / counts).exp()) / e.sum(dim=-1, keepdim=True)"},
            "It is right for small logits, but `exp` of a large one is infinite. `softmax` "
            "avoids that.",
        ),
        Mistake(
            "count one too many",
            {".clamp(min=1)": " + 1"},
            "You add 1 to every count, which changes the real windows' means. Raise only the "
            "counts that are 0.",
        ),
    ],
    right_answers={
        "a loop over the windows": """
            rows = []
            for clip, length in zip(logits, lengths.tolist()):
                means = [
                    clip[start : min(start + stride, length)].mean(0) if start < length else clip[0]
                    for start in range(0, len(clip), stride)
                ]
                rows.append(torch.stack(means))
            return F.softmax(torch.stack(rows), dim=2)
        """,
        "pooling": """
            real = (~padding_mask(lengths, logits.size(1)))[:, None].to(logits.dtype)
            total = F.avg_pool1d(logits.mT * real, stride, ceil_mode=True)
            share = F.avg_pool1d(real, stride, ceil_mode=True)
            return (total / (share + 1e-8)).mT.softmax(-1)
        """,
        "a matrix of memberships": """
            t = torch.arange(logits.shape[1], device=logits.device)
            member = (t // stride == t[::stride, None] // stride) & (t < lengths[:, None, None])
            return (F.normalize(member.float(), p=1, dim=-1) @ logits).softmax(-1)
        """,
    },
    harmless_mutants={
        "real = ~padding_mask(lengths, windows * stride).view(batch, windows, stride, 1)": (
            "splitting one axis never needs a copy"
        ),
        "sums = (padded.view(batch, windows, stride, num_experts) * real).sum(dim=2)": (
            "splitting one axis never needs a copy"
        ),
    },
)
