from functools import partial

from attngrade.clip_cases import clip_case
from attngrade.exercise import Case, Draw, Exercise, Mistake, Output

PLAIN = "subsamples, routes, mixes and normalises"
PADDED = "gives a clip the same output in any batch"
SCALE = "has the right scale before the final norm"


def cases(draw: Draw, time: int, encoder_dim: int, llm_dim: int) -> list[Case]:
    def case(topic: str, lengths: list[int], experts: int = 4, eps: float = 1e-6) -> Case:
        sized = partial(clip_case, encoder_dim=encoder_dim, llm_dim=llm_dim, num_experts=experts)
        made = sized(draw, topic, lengths, encoder_dim, eps=eps)
        made.label += ", with a huge eps, so that the norm hides no error of scale" * (eps > 1)
        return made

    return [
        case(PLAIN, [time] * 3),
        case(PLAIN, [time + 3], experts=2),
        case(PADDED, [time + 2, 1, time - 1]),
        case(PADDED, [time - 2, time + 1], experts=3),
        case(SCALE, [time + 4] * 2, eps=100.0),
    ]


ROUTED = "route(self.router(frames), lengths)"
MIXED = "mix_experts(tokens, weights, self.experts)"

EXERCISE = Exercise(
    points=3,
    needs=["rms_norm", "adapter", "subsampler", "route", "mix_experts"],
    outputs=[Output("output", ("clip", "token", "channel")), Output("lengths", ("clip",))],
    visible=lambda draw: cases(draw, time=8, encoder_dim=5, llm_dim=6),
    hidden=lambda draw: cases(draw, time=16, encoder_dim=6, llm_dim=9),
    mistakes=[
        Mistake(
            "token lengths to the router",
            {ROUTED: "route(self.router(frames), token_lengths)"},
            "`route` gets the lengths in tokens, so it takes three quarters of each clip for "
            "padding. Did the subsampler's result overwrite `lengths`?",
        ),
        Mistake(
            "router hears the padding",
            {ROUTED: "route(self.router(frames), torch.full_like(lengths, frames.shape[1]))"},
            "Your router's averages include the padding, so a clip's last token depends on its "
            "batch. `route` needs each clip's own length.",
        ),
        Mistake(
            "router on the tokens",
            {"self.router(frames)": "self.router(tokens)"},
            "You give the router the subsampled tokens. It is built for the frames.",
        ),
        Mistake(
            "router skipped",
            {"self.router(frames)": "frames"},
            "You pass the frames themselves to `route`. It only averages logits, and "
            "`self.router` makes those.",
        ),
        Mistake(
            "softmax before route",
            {"self.router(frames)": "self.router(frames).softmax(dim=-1)"},
            "You give `route` probabilities. It takes logits, and applies the softmax itself.",
        ),
        Mistake(
            "softmax after route",
            {ROUTED: f"{ROUTED}.softmax(dim=-1)"},
            "You take a softmax of what `route` returns. Those are weights already.",
        ),
        Mistake(
            "no norm",
            {"self.norm": ""},
            "Your mixture is right, but it never goes through the final norm.",
        ),
        Mistake(
            "norm before the experts",
            {f"self.norm({MIXED})": "mix_experts(self.norm(tokens), weights, self.experts)"},
            "You normalise the experts' input. The norm comes last, on their weighted sum.",
        ),
        Mistake(
            "residual",
            {MIXED: f"tokens + {MIXED}"},
            "You add the tokens to the mixture. This projector has no residual connection.",
        ),
        Mistake(
            "mixture averaged",
            {MIXED: f"{MIXED} / len(self.experts)"},
            "Your mixture is divided by the number of experts. The norm hides that, but the "
            "weights already sum to 1.",
        ),
        Mistake(
            "frame lengths returned",
            {")), token_lengths": ")), lengths"},
            "Your output is right, but you return the lengths in frames. Your caller counts "
            "tokens.",
        ),
        Mistake(
            "lengths not returned",
            {")), token_lengths": "))"},
            "You return the output alone. Without its lengths, the caller cannot mask it.",
        ),
        Mistake(
            "router detached",
            {ROUTED: f"{ROUTED}.detach()"},
            "No gradient reaches the router, so it would keep its random weights. It learns "
            "only through the weights of the mixture.",
        ),
    ],
    right_answers={
        "mixed by hand, with the padding zeroed": """
            gates = route(self.router.forward(frames), lengths, stride=4)
            x, lengths = self.subsampler(frames, lengths)
            outputs = torch.stack([expert(x) for expert in self.experts], dim=-1)
            y = self.norm((outputs @ gates[..., None]).squeeze(-1))
            return y.masked_fill(padding_mask(lengths, y.size(1))[..., None], 0), lengths
        """,
        "frames masked first, lengths worked out": """
            frames = frames * ~padding_mask(lengths, frames.shape[1])[:, :, None]
            x = self.subsampler(frames, lengths)[0]
            y = mix_experts(x, route(self.router(frames), lengths), list(self.experts))
            return self.norm(y), (lengths + 3) // 4
        """,
    },
)
