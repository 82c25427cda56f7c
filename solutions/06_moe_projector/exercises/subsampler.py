from functools import partial

from attngrade.clip_cases import clip_case
from attngrade.exercise import Case, Draw, Exercise, Mistake, Output

PLAIN = "applies both convolutions, each with its ReLU"
PADDED = "keeps the padding out of the first convolution"
BETWEEN = "keeps the padding out of the second convolution"


def cases(draw: Draw, time: int, in_dim: int, out_dim: int) -> list[Case]:
    """`time` is a multiple of 4. Which kernel reaches the padding depends on the remainder."""
    case = partial(clip_case, draw, channels=in_dim, in_dim=in_dim, out_dim=out_dim)
    return [
        case(PLAIN, [time] * 3),
        case(PLAIN, [time + 1] * 2),
        case(PLAIN, [1] * time),
        case(PADDED, [time - 1, time + 3, 3]),
        case(PADDED, [3, time - 1], time=time + 4),
        case(BETWEEN, [time + 4, time - 2, 2]),
        case(BETWEEN, [2, time + 2], time=time + 6),
        case(BETWEEN, [1, time + 2, time - 3]),
    ]


MASKED = "x.masked_fill(blocked, 0.0)"
HALVED = "(lengths + 1) // 2"

EXERCISE = Exercise(
    points=3,
    outputs=[Output("tokens", ("clip", "token", "channel")), Output("lengths", ("clip",))],
    visible=lambda draw: cases(draw, time=8, in_dim=5, out_dim=6),
    hidden=lambda draw: cases(draw, time=20, in_dim=4, out_dim=11),
    mistakes=[
        Mistake(
            "padding ignored",
            {MASKED: "x"},
            "It is right when no clip is padded. With padding, both convolutions read it at a "
            "clip's end. Set it to zero before each.",
        ),
        Mistake(
            "only the input masked",
            {MASKED: f"{MASKED} if conv is self.conv1 else x"},
            "You zero the frames' padding, but the first convolution fills it again, with its "
            "bias and the clip's edge. The second one then reads that.",
        ),
        Mistake(
            "only masked after convolving",
            {MASKED: f"{MASKED} if conv is self.conv2 else x"},
            "The second convolution is safe, but the first reads the frames' padding. That may "
            "hold anything, not only zeros.",
        ),
        Mistake(
            "mask inverted",
            {"(blocked,": "(~blocked,"},
            "You zero the real frames and keep the padding. `padding_mask` is True at padding.",
        ),
        Mistake(
            "old lengths in the second mask",
            {"x = frames.": "given = lengths\nx = frames.", "mask(lengths,": "mask(given,"},
            "Your second mask uses the lengths in frames, and so blocks too little. After one "
            "convolution, each clip is half as long.",
        ),
        Mistake(
            "lengths rounded down",
            {HALVED: "lengths // 2"},
            "You halve the lengths rounding down, so the second mask wipes out the end of a clip "
            "of odd length. Five frames give three outputs.",
        ),
        Mistake(
            "lengths one too many",
            {HALVED: "lengths // 2 + 1"},
            "Your halved length is one too large whenever the length is even. Four frames give "
            "two outputs.",
        ),
        Mistake(
            "lengths as floats",
            {HALVED: "torch.ceil(lengths / 2)"},
            "Your lengths are right, but `/` has made them floats, which cannot index or slice.",
        ),
        Mistake(
            "frame lengths returned",
            {"x = frames.": "given = lengths\nx = frames.", "2), lengths": "2), given"},
            "Your tokens are right, but you return the lengths in frames. The caller needs the "
            "number of real tokens.",
        ),
        Mistake(
            "no ReLU",
            {"F.relu": ""},
            "Your convolutions have no ReLU after them, so the two act as one.",
        ),
        Mistake(
            "last ReLU dropped",
            {"F.relu(": "(F.relu if conv is self.conv1 else torch.clone)("},
            "The second convolution has no ReLU after it. Both have one here.",
        ),
        Mistake(
            "channels left first",
            {"return x.transpose(1, 2)": "return x"},
            "You return (B, C, T), as the convolution gave it. Swap the axes back.",
        ),
        Mistake(
            "reshaped, not transposed",
            {
                "frames.transpose(1, 2)": "frames.reshape(len(frames), frames.shape[2], -1)",
                "x.transpose(1, 2)": "x.reshape(len(x), x.shape[2], -1)",
            },
            "You change the shape with `reshape` or `view`, which keeps the numbers in their "
            "order, and so mixes time with channels. Swapping axes takes `transpose`.",
        ),
        Mistake(
            "time taken for channels",
            {"frames.transpose(1, 2)": "frames", MASKED: "x"},
            "`Conv1d` looks for the channels on axis 1, where the frames have time.",
        ),
        Mistake(
            "padding zeroed in place",
            {MASKED: "x.masked_fill_(blocked, 0.0) if conv is self.conv1 else " + MASKED},
            "You zero the padding in the caller's own `frames`, directly or through a view such "
            "as their transpose.",
        ),
    ],
    right_answers={
        "written out, multiplying": """
            def keep(x, counts):
                return x * (torch.arange(x.size(-1), device=x.device) < counts.view(-1, 1, 1))

            half, quarter = -(-lengths // 2), torch.ceil(lengths / 4).long()
            x = keep(self.conv1(keep(frames.permute(0, 2, 1), lengths)).relu(), half)
            return keep(self.conv2(x).relu(), quarter).mT, quarter
        """,
        "one clip at a time": """
            size = math.ceil(frames.shape[1] / 4)
            rows = []
            for clip, length in zip(frames, lengths.tolist()):
                tokens = F.relu(self.conv2(F.relu(self.conv1(clip[:length].T))))
                rows.append(F.pad(tokens, (0, size - tokens.shape[1]), value=7).T)
            return torch.stack(rows), (lengths - 1) // 4 + 1
        """,
    },
    harmless_mutants={
        "return (x.transpose(2, 1), lengths)": "the same axes",
        "x = F.relu_(conv(x.masked_fill(blocked, 0.0)))": "it overwrites a temporary",
        "x = frames.transpose(2, 1)": "the same axes",
    },
)
