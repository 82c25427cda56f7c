from torch import Tensor

from attngrade.exercise import Case, Draw, Exercise, Mistake, Output

PLAIN = "divides by the root mean square, and applies the gain"
AXES = "takes any number of axes"
TINY = "uses eps as the formula does"


def cases(draw: Draw, batch: int, time: int, dim: int) -> list[Case]:
    def case(topic: str, label: str, x: Tensor, eps: float = 1e-6) -> Case:
        return Case(topic, label, {"x": x}, setup={"dim": dim, "eps": eps})

    silent_frame = draw.normal(batch, time, dim)
    silent_frame[0, 1] = 0
    return [
        case(PLAIN, "vectors whose mean is not 0", 1 + draw.normal(batch, time, dim)),
        case(PLAIN, "large values", 1000 * draw.normal(batch + 1, time, dim)),
        case(AXES, "a matrix", draw.normal(time, dim)),
        case(AXES, "a single vector", draw.normal(dim)),
        case(AXES, "four axes", draw.normal(1, batch, time, dim)),
        case(TINY, "values near 0.001", 1e-3 * draw.normal(batch, time, dim)),
        case(TINY, "an eps of 0.5, and one vector of zeros", silent_frame, eps=0.5),
    ]


ROOT = "torch.sqrt(mean_square + self.eps)"

EXERCISE = Exercise(
    points=2,
    outputs=[Output("output", ("position", "channel"))],
    visible=lambda draw: cases(draw, batch=2, time=3, dim=5),
    hidden=lambda draw: cases(draw, batch=4, time=7, dim=18),
    mistakes=[
        Mistake(
            "mean subtracted",
            {"mean_square = ": "x = x - x.mean(dim=-1, keepdim=True)\nmean_square = "},
            "You subtract the mean first, as LayerNorm does. RMSNorm only rescales.",
        ),
        Mistake(
            "variance",
            {"x.square().mean(": "x.var(correction=0, "},
            "You divide by the standard deviation, which measures the distance from the mean. "
            "The root mean square measures the distance from 0.",
        ),
        Mistake(
            "sum of squares",
            {".mean(": ".sum("},
            "You divide by the vector's length, which comes from the sum of the squares. Use "
            "their mean.",
        ),
        Mistake(
            "no root",
            {"torch.sqrt": ""},
            "You divide by the mean square itself, so a larger input gives a smaller output. "
            "What does the R stand for?",
        ),
        Mistake(
            "divided by rsqrt",
            {"torch.sqrt": "torch.rsqrt"},
            "You multiply by the root mean square, in place of dividing. `rsqrt` is already one "
            "over the root.",
        ),
        Mistake(
            "gain dropped",
            {"self.weight * ": ""},
            "Your vectors are normalised, but the learned gain is never applied.",
        ),
        Mistake(
            "gain first",
            {"x.square()": "(self.weight * x).square()"},
            "You apply the gain and then normalise, which undoes its scale. The gain comes last.",
        ),
        Mistake(
            "eps outside the root",
            {ROOT: "(torch.sqrt(mean_square) + self.eps)"},
            "You add `eps` after taking the root. It belongs under it, where it also keeps the "
            "gradient finite at 0.",
        ),
        Mistake(
            "no eps",
            {" + self.eps": ""},
            "`eps` has no effect, so a vector of zeros gives 0 / 0.",
        ),
        Mistake(
            "eps fixed",
            {"self.eps": "1e-6"},
            "You always add 1e-6. Use the `eps` that the module was given.",
        ),
        Mistake(
            "one scale for all",
            {"dim=-1, keepdim=True": ""},
            "You take one mean over the whole tensor. Each vector needs its own, or it would "
            "depend on the rest of the batch.",
        ),
    ],
    right_answers={
        "rsqrt": "return x * torch.rsqrt((x * x).mean(-1, True) + self.eps) * self.weight",
        "einsum, in double": """
            wide = x.double()
            power = torch.einsum("...c,...c->...", wide, wide) / x.size(-1)
            return (wide / (power[..., None] + self.eps) ** 0.5).to(x.dtype) * self.weight
        """,
        "by the length": """
            power = torch.linalg.vector_norm(x, dim=-1, keepdim=True) ** 2 / len(self.weight)
            return x / (power + self.eps).sqrt() * self.weight
        """,
    },
)
