import torch

from attngrade.exercise import Case, Draw, Exercise, Mistake, Output, counted
from attnlab.tokens import END, PAD, START

TOGETHER = "writes lines that end at the same step"
APART = "ends each line at its own end token"
LIMIT = "stops at max_steps"


def case(
    draw: Draw,
    topic: str,
    ends: list[list[int]],
    max_steps: int,
    start: int = START,
    end: int = END,
) -> Case:
    """`ends` gives, for each line, the steps at which the model writes the end token."""
    script = 3 + draw.integers(7, len(ends), max_steps + 2)
    if end != 0:
        script[-1, 0] = 0  # a real token, which some take for padding
    if max_steps > 5:  # a poor model writes these too, and they are part of what it wrote
        script[-1, 1], script[-1, 2] = start, PAD
    for line, steps in zip(script, ends, strict=True):
        line[steps] = end
    inputs = {
        "what decode would write": script,
        "start": torch.full((len(ends), 1), start),
        "end_id": end,
        "max_steps": max_steps,
    }
    return Case(topic, f"{counted(len(ends), 'line')}, and a limit of {max_steps}", inputs)


def visible(draw: Draw) -> list[Case]:
    return [
        case(draw, TOGETHER, [[2]], 4),
        case(draw, TOGETHER, [[3], [3]], 5),
        case(draw, APART, [[1], [3]], 5),
        case(draw, APART, [[1, 3], [0], [4]], 6),
        case(draw, APART, [[1, 2], [3]], 6, start=1, end=2),
        case(draw, LIMIT, [[], []], 3),
        case(draw, LIMIT, [[1], [4], [3]], 4),
        case(draw, LIMIT, [[0], [], [], [], [1]], 1),
    ]


def hidden(draw: Draw) -> list[Case]:
    return [
        case(draw, TOGETHER, [[6]] * 4, 15),
        case(draw, TOGETHER, [[0]] * 3, 7),
        case(draw, APART, [[5], [0, 1], [8, 9], [2, 6], [4]], 12),
        case(draw, APART, [[2, 4], [7], [1]], 9, start=2, end=0),
        case(draw, LIMIT, [[], [6], [7], [2]], 7),
        case(draw, LIMIT, [[]], 23),
    ]


TRIMMED = "line[: line.index(end_id)] if end_id in line else line"

EXERCISE = Exercise(
    points=4,
    outputs=[Output("lines"), Output("number of calls of decode")],
    visible=visible,
    hidden=hidden,
    mistakes=[
        Mistake(
            "stops at the first end",
            {"ended.all()": "ended.any()"},
            "You stop the whole batch as soon as one line ends, which cuts the longer lines short.",
        ),
        Mistake(
            "start token kept",
            {"tokens[:, 1:]": "tokens"},
            "Your lines begin with the start token. It was given, and is not part of the reading.",
        ),
        Mistake(
            "end token kept",
            {"line.index(end_id)]": "line.index(end_id) + 1]"},
            "Your lines include their end token. Stop just before it.",
        ),
        Mistake(
            "not trimmed",
            {TRIMMED: "line"},
            "Your lines keep their end token and whatever came after it. Cut each at its first "
            "end token.",
        ),
        Mistake(
            "end tokens filtered out",
            {TRIMMED: "[token for token in line if token != end_id]"},
            "You remove the end tokens, but keep what a line wrote after its end, while it waited "
            "for the others.",
        ),
        Mistake(
            "an end assumed",
            {" if end_id in line else line": ""},
            "It fails on a line that reaches the step limit without an end token. Keep such a "
            "line whole.",
        ),
        Mistake(
            "one step short",
            {"range(max_steps)": "range(max_steps - 1)"},
            "A line that reaches the limit is one token short. The start token is not a step, and "
            "such a line has no end token to drop.",
        ),
        Mistake(
            "one step too many",
            {"range(max_steps)": "range(max_steps + 1)"},
            "You take one step more than `max_steps`.",
        ),
        Mistake(
            "first position's logits",
            {"[:, -1]": "[:, 0]"},
            "You take the logits at position 0 each time, so each line repeats its first token. "
            "Which position predicts the token that comes next?",
        ),
        Mistake(
            "only the newest token fed",
            {"decode(tokens)": "decode(tokens[:, -1:])"},
            "You give `decode` only the newest token. It remembers nothing between calls, and "
            "needs all the tokens so far.",
        ),
        Mistake(
            "lowest logit",
            {"argmax": "argmin"},
            "You pick the token with the lowest logit. The best has the highest.",
        ),
        Mistake(
            "end_id fixed",
            {"best == end_id": "best == END", TRIMMED: TRIMMED.replace("end_id", "END")},
            "You always look for our `END` token. Use the `end_id` that you are given.",
        ),
        Mistake(
            "never stops early",
            {"if ended.all():\n        break": "pass"},
            "Your lines are right, but you always take `max_steps` steps. Stop once every line "
            "has ended.",
        ),
        Mistake(
            "ends forgotten",
            {"ended | (best == end_id)": "best == end_id"},
            "Your lines are right, but you stop only if all of them end at the very same step. "
            "Remember which have ended before.",
        ),
        Mistake(
            "a list of tensors",
            {".tolist()": "", "line.index(end_id)": "line.tolist().index(end_id)"},
            "Your lines hold the right tokens, but as tensors. Return plain lists of ints.",
        ),
        Mistake(
            "start ignored",
            {"tokens = start": "tokens = torch.full_like(start, START)"},
            "You always begin with our `START` token. Begin with the `start` that you are given.",
        ),
        Mistake(
            "the whole table returned",
            {
                "lines = tokens[:, 1:].tolist()": "lines = tokens",
                f"[{TRIMMED} for line in lines]": "lines",
            },
            "You return the table of tokens, with the start token still in front. The lines "
            "differ in length, so cut each one and return lists.",
        ),
    ],
    right_answers={
        "lists grown as it goes, feeding pads": """
            lines = [[] for _ in start]
            active = set(range(len(start)))
            tokens, step = start.clone(), 0
            while active and step < max_steps:
                best = decode(tokens).argmax(2)[:, -1]
                for i in range(len(start)):
                    if best[i] == end_id:
                        active.discard(i)
                    if i in active:
                        lines[i].append(best[i].item())
                    else:
                        best[i] = PAD
                tokens, step = torch.hstack([tokens, best.unsqueeze(1)]), step + 1
            return lines
        """,
        "a table filled in, with lengths": """
            table = start.repeat(1, max_steps + 1)
            lengths = torch.full_like(start[:, 0], max_steps)
            for step in range(max_steps):
                odds = decode(table[:, : step + 1])[:, step].softmax(-1)
                table[:, step + 1] = odds.topk(1).indices[:, 0]
                lengths[(table[:, step + 1] == end_id) & (lengths == max_steps)] = step
                if (lengths < max_steps).all():
                    break
            return [row[1 : 1 + n].tolist() for row, n in zip(table, lengths)]
        """,
    },
    harmless_mutants={
        "best = decode(tokens)[:, -1].argmax(dim=1)": "axis 1 is the last",
        "ended = torch.zeros(len(tokens), dtype=torch.bool, device=start.device)": (
            "tokens is still start"
        ),
        "ended |= best == end_id": "the flags are the answer's own",
    },
)
