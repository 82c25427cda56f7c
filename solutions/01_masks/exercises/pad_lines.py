from attngrade.exercise import Case, Draw, Exercise, Mistake, Output

GREY = "pads lines with one channel"
COLOUR = "pads lines with any number of channels"
EDGES = "handles a single line, equal widths and a width of 1"


def case(draw: Draw, topic: str, channels: int, height: int, widths: list[int]) -> Case:
    images = [draw.normal(channels, height, width) for width in widths]
    images[0][..., 1 + widths[0] // 2 :] = 0  # real lines end in blank paper, too
    return Case(topic, f"lines of widths {widths}", {"images": images})


def visible(draw: Draw) -> list[Case]:
    return [
        case(draw, GREY, 1, 3, [2, 4]),
        case(draw, GREY, 1, 2, [3, 6, 4]),
        case(draw, GREY, 1, 2, [7, 2, 5, 2]),
        case(draw, COLOUR, 3, 4, [5, 2]),
        case(draw, COLOUR, 2, 3, [2, 7, 5, 4]),
        case(draw, EDGES, 1, 5, [6]),
        case(draw, EDGES, 1, 7, [5, 5]),
        case(draw, EDGES, 1, 1, [1, 8, 1, 3]),
    ]


def hidden(draw: Draw) -> list[Case]:
    return [
        case(draw, GREY, 1, 32, [96, 170, 32, 64]),
        case(draw, GREY, 1, 7, [3, 9, 4, 11, 10]),
        case(draw, COLOUR, 4, 6, [13, 2, 9]),
        case(draw, COLOUR, 5, 3, [2, 8]),
        case(draw, EDGES, 1, 4, [1]),
        case(draw, EDGES, 1, 2, [9, 9, 9]),
        case(draw, EDGES, 1, 1, [5, 1]),
    ]


EXERCISE = Exercise(
    points=2,
    outputs=[Output("batch", ("line", "channel", "row", "column")), Output("widths", ("line",))],
    visible=visible,
    hidden=hidden,
    mistakes=[
        Mistake(
            "padded on the left",
            {": widths[i]]": "-widths[i] :]"},
            "Your lines sit against the right edge, with the padding on their left. "
            "The masks that come next assume that every line starts at column 0.",
        ),
        Mistake(
            "padded with ones",
            {"new_zeros": "new_ones"},
            "Your padding is all ones, which is solid ink in these images. What value is paper?",
        ),
        Mistake(
            "one channel assumed",
            {"len(images), channels,": "len(images), 1,"},
            "It works for one channel, and fails for more. Where can you read the channel count?",
        ),
        Mistake(
            "first width used",
            {"max(widths)": "widths[0]", "= image\n": "= image[:, :, : widths[0]]\n"},
            "Your batch is as wide as the first line, so wider lines lose their ends. "
            "Which line should set the width?",
        ),
        Mistake(
            "widths after padding",
            {"torch.tensor(widths,": "torch.tensor([max(widths)] * len(images),"},
            "Your widths are all equal to the batch's width. They should tell where each line "
            "ended before it was padded.",
        ),
        Mistake(
            "heights returned",
            {"torch.tensor(widths,": "torch.tensor([height] * len(images),"},
            "Your widths are the images' heights. Which axis of (C, H, W) is the width?",
        ),
        Mistake(
            "widths as a list",
            {"torch.tensor(widths, device=batch.device)": "widths"},
            "Your widths are a Python list. The masks will do arithmetic on all of them at once, "
            "and need a tensor for that.",
        ),
        Mistake(
            "widths left on the CPU",
            {", device=batch.device": ""},
            "Your batch follows the images to the GPU, but your widths stay behind on the CPU.",
        ),
    ],
    right_answers={
        "F.pad and stack": """
            widest = max(image.size(2) for image in images)
            batch = torch.stack([F.pad(image, (0, widest - image.size(2))) for image in images])
            return batch, torch.LongTensor([image.size(2) for image in images]).to(batch.device)
        """,
        "pad_sequence": """
            columns = [image.permute(2, 0, 1) for image in images]
            batch = nn.utils.rnn.pad_sequence(columns, batch_first=True).permute(0, 2, 3, 1)
            return batch, batch.new_tensor([len(c) for c in columns], dtype=torch.long)
        """,
        "widths as a tensor first": """
            device = images[0].device
            widths = torch.as_tensor([image.shape[2] for image in images], device=device)
            batch = torch.zeros(len(images), *images[0].shape[:2], widths.max(), device=device)
            for i in range(len(images)):
                batch[i, ..., : widths[i]] += images[i]
            return batch, widths
        """,
    },
    harmless_mutants={
        "batch = images[-1].new_zeros(len(images), channels, height, max(widths))": (
            "all images share a device and dtype"
        ),
        "batch = images[0].new_zeros(len(widths), channels, height, max(widths))": (
            "there is one width for each image"
        ),
        "channels, height, _ = images[-1].shape": "the images differ only in width",
    },
)
