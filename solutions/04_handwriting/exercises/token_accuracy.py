import torch

from attngrade.exercise import Case, Draw, Exercise, Mistake, Output
from attnlab.tokens import PAD

PLAIN = "counts the right predictions"
PADDED = "leaves padding out, and weighs every real token the same"
ANY_PAD = "takes any pad_id"


def case(draw: Draw, topic: str, lines: list[str], pad_id: int = PAD) -> Case:
    """A letter for each target: r is predicted right, w wrong, and W wrong as `pad_id`.

    At padding, P is predicted as `pad_id` and p as something else.
    """
    letters = [letter for line in lines for letter in line]
    targets = 1 + draw.integers(9, len(letters))
    if pad_id != 0:
        targets[0] = 0  # a real token, which some take for padding
    as_pad = torch.tensor([letter in "WP" for letter in letters])
    wrong = torch.tensor([letter != "r" for letter in letters])
    predicted = torch.where(as_pad, pad_id, targets + wrong)
    logits = -1 - draw.uniform(len(letters), 13)
    logits[torch.arange(len(letters)), predicted] = -0.5
    targets[torch.tensor([letter in "pP" for letter in letters])] = pad_id
    shape = (len(lines), len(lines[0]))
    inputs = {"logits": logits.view(*shape, 13), "targets": targets.view(shape), "pad_id": pad_id}
    return Case(topic, f"the highest logits are at {predicted.view(shape).tolist()}", inputs)


def visible(draw: Draw) -> list[Case]:
    return [
        case(draw, PLAIN, ["rrw", "wrr"]),
        case(draw, PLAIN, ["rwwww", "wwrwr"]),
        case(draw, PLAIN, ["r", "w", "r", "r", "r", "r", "r"]),
        case(draw, PADDED, ["rrwr", "wPpp"]),
        case(draw, PADDED, ["rPPPP", "wWrwP", "rrwpp"]),
        case(draw, ANY_PAD, ["rwWrr", "rPpPP"], pad_id=0),
        case(draw, ANY_PAD, ["rwp", "wpp", "wwr", "wwp"], pad_id=-100),
        case(draw, ANY_PAD, ["rwrrp", "wrrpp"], pad_id=-1),
    ]


def hidden(draw: Draw) -> list[Case]:
    return [
        case(draw, PLAIN, ["rwrrrwrrw", "wrrwwrrrr", "rrrrrrwrw"]),
        case(draw, PLAIN, ["r"]),
        case(draw, PLAIN, ["ww"]),
        case(draw, PADDED, ["rrrrrrrw", "WPPpPPpP", "rwwPpPPP"]),
        case(draw, PADDED, ["rwrWrrrrrrr", "PPpPPPPPPPP"]),
        case(draw, ANY_PAD, ["wrrWrrr", "rwPPpPP"], pad_id=0),
        case(draw, ANY_PAD, ["rrwrpp", "wrpppp", "rrrrrw"], pad_id=-1),
        case(draw, ANY_PAD, ["rwwwpp", "wrwppp"], pad_id=40),
    ]


MEAN = "correct[real].float().mean()"

EXERCISE = Exercise(
    points=2,
    outputs=[Output("accuracy")],
    visible=visible,
    hidden=hidden,
    mistakes=[
        Mistake(
            "padding counted",
            {"[real]": ""},
            "You count the padded positions as if they were real targets.",
        ),
        Mistake(
            "padding in the denominator",
            {MEAN: "(correct & real).float().mean()"},
            "You count only real tokens as right, but divide by all positions, padding included.",
        ),
        Mistake(
            "padding in the numerator",
            {MEAN: "(correct.sum() / real.sum())"},
            "You divide by the real targets, but a pad that is predicted as a pad still counts as "
            "right.",
        ),
        Mistake(
            "averaged by line",
            {MEAN: "((correct & real).sum(1) / real.sum(1)).mean()"},
            "You average each line and then the lines, so a short line's tokens weigh more. "
            "Count over the whole batch.",
        ),
        Mistake(
            "masked by the predictions",
            {"real = targets": "real = logits.argmax(dim=-1)"},
            "You leave out positions where the prediction is `pad_id`. It is the target that says "
            "whether a position is real.",
        ),
        Mistake(
            "pad_id fixed",
            {"!= pad_id": "!= PAD"},
            "You always leave out our `PAD` token. Use the `pad_id` that you are given.",
        ),
        Mistake(
            "shifted again",
            {"real = targets": "logits, targets = logits[:, :-1], targets[:, 1:]\nreal = targets"},
            "You shift the targets, as the loss does. Here the caller has already lined them up.",
        ),
        Mistake(
            "a percentage",
            {".item()": ".item() * 100"},
            "You return a percentage. Return a share, from 0 to 1.",
        ),
        Mistake(
            "a tensor returned",
            {".item()": ""},
            "Your number is still inside a tensor. Return a plain Python float.",
        ),
    ],
    right_answers={
        "two sums": """
            real = targets.ne(pad_id)
            return int((logits.max(2).indices.eq(targets) * real).sum()) / int(real.sum())
        """,
        "lists and NumPy": """
            pairs = zip(logits.argmax(-1).flatten().tolist(), targets.flatten().tolist())
            return np.mean([guess == truth for guess, truth in pairs if truth != pad_id])
        """,
    },
    harmless_mutants={
        "correct = detached(logits).argmax(dim=-1) == targets": "argmax has no gradient",
    },
)
