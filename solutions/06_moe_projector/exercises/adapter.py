from attngrade.exercise import Case, Draw, Exercise, Mistake, Output

PLAIN = "computes linear, ReLU, linear"
DROPOUT = "drops hidden units in training, and only then"


def cases(draw: Draw, batch: int, time: int, dim: int) -> list[Case]:
    def case(topic: str, label: str, *shape: int, dropout: float, training: bool) -> Case:
        setup = {"dim": dim, "hidden_dim": 2 * dim + 1, "dropout": dropout, "training": training}
        return Case(topic, label, {"x": 2 * draw.normal(*shape, dim)}, setup=setup)

    return [
        case(PLAIN, "a batch, with no dropout", batch, time, dropout=0.0, training=False),
        case(PLAIN, "a matrix, with no dropout", time, dropout=0.0, training=False),
        case(DROPOUT, "training, with a dropout of 0", time + 1, dropout=0.0, training=True),
        case(DROPOUT, "eval mode", batch, time + 1, dropout=1.0, training=False),
        case(DROPOUT, "training, with every unit dropped", batch, 1, dropout=1.0, training=True),
    ]


DROPPED = "self.dropout(hidden)"

EXERCISE = Exercise(
    points=1,
    outputs=[Output("output", ("token", "channel"))],
    visible=lambda draw: cases(draw, batch=2, time=3, dim=5),
    hidden=lambda draw: cases(draw, batch=3, time=6, dim=8),
    mistakes=[
        Mistake(
            "no ReLU",
            {"F.relu": ""},
            "Nothing non-linear stands between your two layers, so they act as one.",
        ),
        Mistake("GELU", {"F.relu": "F.gelu"}, "Your adapter uses GELU. This one uses ReLU."),
        Mistake(
            "residual",
            {"return ": "return x + "},
            "You add the input to the result. This adapter has no residual connection.",
        ),
        Mistake(
            "ReLU at the end too",
            {f"{DROPPED})": f"{DROPPED}).relu()"},
            "You apply ReLU after the second layer too, so no output can be negative.",
        ),
        Mistake(
            "no dropout",
            {DROPPED: "hidden"},
            "It is right in eval mode, but in training mode nothing is dropped.",
        ),
        Mistake(
            "dropout in eval mode",
            {DROPPED: "F.dropout(hidden, self.dropout.p)"},
            "You drop units in eval mode too. `F.dropout` does not know the module's mode, and "
            "`self.dropout` does.",
        ),
        Mistake(
            "dropout last",
            {f"self.linear2({DROPPED})": "self.dropout(self.linear2(hidden))"},
            "You drop the outputs. The dropout belongs between the two layers.",
        ),
        Mistake(
            "dropout first",
            {"linear1(x)": "linear1(self.dropout(x))", DROPPED: "hidden"},
            "You drop the inputs. The dropout belongs on the hidden units.",
        ),
    ],
    right_answers={
        "a Sequential": """
            return nn.Sequential(self.linear1, nn.ReLU(), self.dropout, self.linear2)(x)
        """,
        "functions, with dropout before ReLU": """
            hidden = F.dropout(self.linear1(x), self.dropout.p, self.training).clamp(min=0)
            return F.linear(hidden, self.linear2.weight, self.linear2.bias)
        """,
    },
    harmless_mutants={
        "hidden = F.relu_(self.linear1(x))": "it overwrites a temporary",
    },
)
