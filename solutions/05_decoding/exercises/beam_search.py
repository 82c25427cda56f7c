import torch
from torch import Tensor

from attngrade.exercise import Case, Draw, Exercise, Mistake, Output, counted

GROWS = "keeps the best hypotheses at each step"
FINISHES = "leaves finished hypotheses as they are"
PENALTY = "applies the length penalty"
WIDE = "keeps every candidate when there are few"
STATES = 17


def searched(
    topic: str,
    model: str,
    logits: Tensor,
    moves: list[list[int]],
    ids: tuple[int, int],
    max_steps: int,
    width: int,
    alpha: float | None,
) -> Case:
    inputs = {
        "decode's logits in each of its states": logits,
        "start": torch.tensor([[ids[0]]]),
        "end_id": ids[1],
        "max_steps": max_steps,
        "width": width,
    }
    label = f"{model}, a beam of {width}, and at most {counted(max_steps, 'step')}"
    options = {} if alpha is None else {"alpha": alpha}
    return Case(topic, label, inputs, options, {"moves": moves}, gradients=False)


def lessons_figure(topic: str, max_steps: int, width: int) -> Case:
    odds = torch.tensor([[0.5, 0.4, 0.1], [0.35, 0.25, 0.4], [0.9, 0.06, 0.04], [0.07, 0.03, 0.9]])
    moves = [[1, 2, 3], *[[3, 3, 3]] * 3]
    model = "the model of the lesson's figure"
    return searched(topic, model, odds.log(), moves, (10, 2), max_steps, width, None)


def case(
    draw: Draw,
    topic: str,
    model: int,
    tokens: int,
    end: int,
    max_steps: int,
    width: int,
    alpha: float | None = None,
) -> Case:
    """`model` fixes the course of the search. `draw` renames the tokens, and shifts the logits.

    The models in use have no near ties, so every class meets the same choices.
    """
    fixed = Draw(f"model {model}")
    logits, moves = fixed.normal(STATES, tokens), fixed.integers(STATES, STATES, tokens)
    logits[:, 0] += -12 if topic == GROWS else 0  # token 0 is the end token, until it is renamed
    logits += 3 * draw.normal(STATES, 1) + 0.003 * draw.uniform(STATES, tokens)
    order = (1 + draw.uniform(tokens - 1).argsort()).tolist()
    order.insert(end, 0)
    ids = (tokens + model % 3, end)
    name = f"{tokens} tokens{' that never end a text' if topic == GROWS else ''}"
    return searched(
        topic, name, logits[:, order], moves[:, order].tolist(), ids, max_steps, width, alpha
    )


def visible(draw: Draw) -> list[Case]:
    return [
        lessons_figure(GROWS, max_steps=1, width=2),
        case(draw, GROWS, model=3, tokens=4, end=3, max_steps=3, width=1),
        case(draw, GROWS, model=10, tokens=5, end=1, max_steps=4, width=3),
        lessons_figure(FINISHES, max_steps=5, width=2),
        case(draw, FINISHES, model=9, tokens=4, end=0, max_steps=5, width=3),
        case(draw, PENALTY, model=16, tokens=3, end=1, max_steps=4, width=2, alpha=1.0),
        case(draw, PENALTY, model=36, tokens=4, end=2, max_steps=5, width=3, alpha=0.6),
        case(draw, WIDE, model=1, tokens=3, end=2, max_steps=2, width=9),
        case(draw, WIDE, model=1, tokens=13, end=4, max_steps=1, width=14),
    ]


def hidden(draw: Draw) -> list[Case]:
    return [
        case(draw, GROWS, model=2, tokens=7, end=4, max_steps=3, width=4),
        case(draw, FINISHES, model=11, tokens=3, end=1, max_steps=9, width=2),
        case(draw, FINISHES, model=25, tokens=5, end=3, max_steps=4, width=5, alpha=0.0),
        case(draw, PENALTY, model=471, tokens=4, end=0, max_steps=6, width=4, alpha=1.5),
        case(draw, PENALTY, model=14, tokens=3, end=2, max_steps=3, width=3, alpha=0.8),
        case(draw, WIDE, model=12, tokens=3, end=1, max_steps=3, width=30),
        case(draw, WIDE, model=1, tokens=14, end=11, max_steps=1, width=16),
    ]


FINISHED = "[entry for entry in beam if entry[2][-1] == end_id]"
UNFINISHED = " if text[-1] != end_id"
BEST = "sorted(finished + longer, reverse=True)[:width]"

EXERCISE = Exercise(
    points=5,
    outputs=[Output("scores", ("hypothesis",)), Output("tokens"), Output("number of steps")],
    pictured="tokens",
    visible=visible,
    hidden=hidden,
    mistakes=[
        Mistake(
            "runs on past the end",
            {FINISHED: "[]", UNFINISHED: ""},
            "Your hypotheses keep growing after their end token. One that has written `end_id`, "
            "which need not be our `END`, is finished, and competes just as it is.",
        ),
        Mistake(
            "finished ones dropped",
            {FINISHED: "[]"},
            "A finished hypothesis drops out of your beam at the next step, however good it is. "
            "It should be a candidate again.",
        ),
        Mistake(
            "finished ones grow too",
            {UNFINISHED: ""},
            "You keep each finished hypothesis, but extend it as well. Nothing follows an end "
            "token.",
        ),
        Mistake(
            "finished ones set aside",
            {
                BEST: "finished + sorted(longer, reverse=True)[:width]",
                "_, text in beam]": "_, text in sorted(beam, reverse=True)[:width]]",
            },
            "You set finished hypotheses aside and refill the beam, as some libraries do. Here "
            "they compete with the others for the same `width` places.",
        ),
        Mistake(
            "stops at the first end",
            {"not growing": "finished"},
            "You stop as soon as any hypothesis has finished. The others may still do better.",
        ),
        Mistake(
            "stops when the best has ended",
            {"not growing": "beam[0][2][-1] == end_id"},
            "You stop once the best hypothesis has finished, and leave the others cut off. "
            "Go on until the whole beam is finished.",
        ),
        Mistake(
            "never stops early",
            {"break": "decode(start.repeat(1, length))\n        continue"},
            "Your beam is right, but you keep calling `decode` after all of it has finished. "
            "Stop then.",
        ),
        Mistake(
            "special tokens skipped",
            {"(log_probs[i])": "(log_probs[i]) if token not in (START, PAD)"},
            "You skip our `START` and `PAD` tokens. Every token of the vocabulary is a candidate, "
            "and in another model those numbers are ordinary tokens.",
        ),
        Mistake(
            "unfinished ones left out",
            {"_, text in beam]": "_, text in beam if text[-1] == end_id]"},
            "You return only finished hypotheses. Those that the step limit cuts off belong to "
            "the last beam too.",
        ),
        Mistake(
            "raw logits added",
            {".log_softmax(dim=-1)": ""},
            "You add up raw logits. Those of different hypotheses cannot be compared until each "
            "row is made into log-probabilities.",
        ),
        Mistake(
            "probabilities added",
            {"log_softmax": "softmax"},
            "You add up probabilities. A text's probability is their product, so it is their "
            "logarithms that add up.",
        ),
        Mistake(
            "softmax over the hypotheses",
            {"dim=-1": "dim=0"},
            "Your softmax runs over the hypotheses. It should run over the vocabulary.",
        ),
        Mistake(
            "earlier tokens forgotten",
            {"(total + log_prob) /": "log_prob /", "total + log_prob,": "log_prob,"},
            "You score a hypothesis by its newest token only. Add that to what it had before.",
        ),
        Mistake(
            "first position's logits",
            {"[:, -1]": "[:, 0]"},
            "You take the logits at position 0 each time. Which position predicts the next token?",
        ),
        Mistake(
            "start token not fed",
            {"[text for _, text": "[text[1:] or text for _, text"},
            "After the first step, the rows that you give `decode` lack their start token.",
        ),
        Mistake(
            "start ignored",
            {"start[0].tolist()": "[START]"},
            "You always begin with our `START` token. Begin with the `start` that you are given.",
        ),
        Mistake(
            "only the newest token fed",
            {"decode(rows)": "decode(rows[:, -1:])"},
            "You give `decode` only the newest token. This one has no cache, and needs them all.",
        ),
        Mistake(
            "worst kept",
            {", reverse=True": ""},
            "You keep the candidates with the lowest scores. Log-probabilities are negative, and "
            "the best is nearest to 0.",
        ),
        Mistake(
            "one child each",
            {"(log_probs[i])": "(log_probs[i]) if length == 1 or log_prob == max(log_probs[i])"},
            "After the first step each hypothesis takes its own best token, so you run `width` "
            "greedy searches side by side. Two places may go to children of the same parent.",
        ),
        Mistake(
            "starts with copies",
            {"start[0].tolist())]": "start[0].tolist())] * width"},
            "Your beam starts with `width` copies of the empty hypothesis, which all make the "
            "same choices. Start with one.",
        ),
        Mistake(
            "more asked for than there are",
            {"rows = ": "decode(start)[0, -1].topk(width)\n    rows = "},
            "You ask `topk` for `width` entries, and a beam can be wider than there are tokens. "
            "Ask for no more than there are.",
        ),
        Mistake(
            "never pruned",
            {"[:width]": ""},
            "You keep every candidate, so your beam multiplies at each step. Keep `width` of them.",
        ),
        Mistake(
            "one step short",
            {"max_steps + 1": "max_steps"},
            "You take one step fewer than `max_steps`. The start token is not a step.",
        ),
        Mistake(
            "one step too many",
            {"max_steps + 1": "max_steps + 2"},
            "You take one step more than `max_steps`.",
        ),
        Mistake(
            "penalty ignored",
            {" / length**alpha": ""},
            "`alpha` has no effect on your scores.",
        ),
        Mistake(
            "penalty multiplied",
            {"/ length**alpha": "* length**alpha"},
            "You multiply by the length's power, which punishes long texts even more. Divide.",
        ),
        Mistake(
            "always the mean",
            {"length**alpha": "length"},
            "You divide by the length whatever `alpha` is. It is the length's exponent.",
        ),
        Mistake(
            "start token counted",
            {"length**alpha": "(length + 1) ** alpha"},
            "Your length penalty counts the start token. Only tokens that were scored count.",
        ),
        Mistake(
            "end token not counted",
            {"length**alpha": "max(1, length - (token == end_id)) ** alpha"},
            "Your length penalty leaves the end token out. It was scored, so it counts.",
        ),
        Mistake(
            "another penalty",
            {"length**alpha": "((5 + length) / 6) ** alpha"},
            "You divide by ((5 + n) / 6) ** alpha, as Google's translation system did. "
            "Ours is simpler.",
        ),
        Mistake(
            "penalty compounded",
            {"for _, total, text in": "for total, _, text in"},
            "You add the next token to a score that is already divided, so early tokens are "
            "divided again at each step. Keep the plain sum as well.",
        ),
        Mistake(
            "penalty only at the end",
            {
                "reverse=True": "key=lambda entry: -entry[1]",
                "_, text in beam]": "_, text in sorted(beam, reverse=True)]",
            },
            "You choose each beam by the plain sums, and apply the penalty only at the end. "
            "By then, short finished texts have pushed better long ones out.",
        ),
        Mistake(
            "one length for all",
            {"[entry for": "[(entry[1] / length**alpha, *entry[1:]) for"},
            "You divide finished hypotheses by the current step's length, so their scores keep "
            "rising. Each has its own length.",
        ),
        Mistake(
            "plain sums returned",
            {"for score, _, text in": "for _, score, text in"},
            "Your beam is right, but you return the plain sums. Return the scores, with their "
            "length penalty.",
        ),
        Mistake(
            "probabilities returned",
            {"(score, text[1:])": "(math.exp(score), text[1:])"},
            "You turn the scores back into probabilities. Return them as logarithms.",
        ),
        Mistake(
            "worst first",
            {"_, text in beam]": "_, text in reversed(beam)]"},
            "Your beam is right, but its best hypothesis comes last. It should come first.",
        ),
        Mistake(
            "only the best returned",
            {"_, text in beam]": "_, text in beam[:1]]"},
            "You return only the best hypothesis. Return the whole beam.",
        ),
        Mistake(
            "start token kept",
            {"text[1:]": "text"},
            "Your scores are right, but your texts begin with the start token.",
        ),
        Mistake(
            "end token dropped",
            {"text[1:]": "[token for token in text[1:] if token != end_id]"},
            "Your scores are right, but your finished texts lack their end token. Unlike in "
            "`greedy_decode`, it stays.",
        ),
        Mistake(
            "tokens as tensors",
            {"text[1:]": "torch.tensor(text[1:])"},
            "Your texts hold the right tokens, but as tensors. Return plain lists of ints.",
        ),
    ],
    right_answers={
        "one hypothesis at a time, with a heap": """
            import heapq

            def rank(pair):
                return pair[0] / len(pair[1]) ** alpha

            beam = [(0.0, ())]
            for _ in range(max_steps):
                pool = []
                for total, text in beam:
                    if end_id in text:
                        pool.append((total, text))
                        continue
                    row = torch.cat([start, start.new_tensor([text])], dim=1)
                    odds = decode(row)[0, -1].softmax(0)
                    for p, token in zip(*odds.topk(min(width, len(odds)))):
                        pool.append((total + math.log(p.item()), (*text, token.item())))
                beam = heapq.nlargest(width, pool, key=rank)
            return [(rank(pair), list(pair[1])) for pair in beam]
        """,
        "tensors, with finished rows padded for free": """
            rows, sums = start, torch.zeros(1, device=start.device)
            lengths, done = torch.zeros_like(sums), torch.zeros_like(sums).bool()
            while rows.shape[1] <= max_steps and not done.all():
                steps = F.log_softmax(decode(rows)[:, -1], 1)
                size = steps.shape[1]
                only_end = torch.where(torch.arange(size).to(rows) == end_id, 0.0, -math.inf)
                totals = sums[:, None] + torch.where(done[:, None], only_end, steps)
                lengths = lengths + ~done
                ranked = (totals / lengths[:, None] ** alpha).flatten()
                scores, chosen = ranked.topk(min(width, int(ranked.isfinite().sum())))
                parents, tokens = chosen // size, chosen % size
                rows = torch.cat([rows[parents], tokens[:, None]], 1)
                sums, lengths, done = totals.flatten()[chosen], lengths[parents], tokens == end_id
            texts = [row[1 : 1 + int(n)] for row, n in zip(rows.tolist(), lengths.tolist())]
            return list(zip(scores.tolist(), texts))
        """,
    },
    harmless_mutants={
        "beam = [(-1.0, 0.0, start[0].tolist())]": "the empty hypothesis is never ranked",
        "beam = [(1.0, 0.0, start[0].tolist())]": "the empty hypothesis is never ranked",
        "beam = [(0.0, 0.0, start[-1].tolist())]": "start has one row",
        "beam = sorted(finished + longer, reverse=2)[:width]": "2 is true",
        "log_probs = decode(rows)[:, -1].log_softmax(dim=-1)": "the scores are then tensors",
        "log_probs = decode(rows)[:, -1].log_softmax(dim=1).tolist()": "axis 1 is the last",
    },
)
