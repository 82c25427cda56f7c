from attngrade.exercise import Case, Draw, Exercise, Mistake, Output

LEARNING = "lets only the projector learn"
MODES = "keeps only the frozen parts in eval mode"
ANY_PARTS = "takes a model with any parts"
PARAMETERS, MODULES = "parameters that learn", "modules in training mode"


def cases(draw: Draw, depth: int, other_name: str) -> list[Case]:
    def case(topic: str, parts: dict[str, int], counted: str, *calls: str) -> Case:
        after = ", then ".join(f"model.{call}()" for call in calls)
        names = ", ".join(f"{i} `{name}`" for i, name in enumerate(parts))
        label = f"after {after}, counting the {counted} in each of the parts {names}"
        return Case(topic, label, {"parts": parts, "calls": list(calls), "counted": counted})

    usual = {"encoder": depth, "projector": depth + 1, "llm": depth + 2}
    unusual = {"projector": depth, "llm": 1, other_name: 2, "encoder": 3, "pooling": 0}
    return [
        case(LEARNING, usual, PARAMETERS, "train"),
        case(LEARNING, usual, PARAMETERS, "train", "eval"),
        case(MODES, usual, MODULES, "train"),
        case(MODES, usual, MODULES, "train", "eval"),
        case(MODES, usual, MODULES, "train", "eval", "train"),
        case(ANY_PARTS, unusual, PARAMETERS, "train"),
        case(ANY_PARTS, unusual, MODULES, "train"),
    ]


FROZEN = "part.requires_grad_(False).eval()"
OTHERS = "part is not model.projector"

EXERCISE = Exercise(
    points=2,
    outputs=[Output("counts", ("part",))],
    visible=lambda draw: cases(draw, depth=1, other_name="speaker_encoder"),
    hidden=lambda draw: cases(draw, depth=4, other_name="vision_tower"),
    mistakes=[
        Mistake(
            "mode forgotten",
            {".eval()": ""},
            "The frozen parts learn nothing, but they stay in training mode, so their dropout "
            "still drops.",
        ),
        Mistake(
            "flag set on the module",
            {FROZEN: "part.requires_grad = False\n        part.eval()"},
            "The parts are in eval mode, but their parameters still learn. Each parameter needs "
            "`requires_grad` set to False. On a module, that takes a method call with that "
            "argument, not an assignment.",
        ),
        Mistake(
            "projector frozen too",
            {OTHERS: "True"},
            "You freeze the projector too, so nothing is left to learn.",
        ),
        Mistake(
            "the wrong way round",
            {" is not ": " is "},
            "You freeze the projector, and nothing else. It is the one part that should learn.",
        ),
        Mistake(
            "LLM only",
            {OTHERS: "part is model.llm"},
            "You freeze the LLM, but not the encoder.",
        ),
        Mistake(
            "parts named",
            {OTHERS: "part in (model.encoder, model.llm)"},
            "You freeze `encoder` and `llm` by name. A model may have other parts as well.",
        ),
        Mistake(
            "projector forced to train",
            {"for part": "model.projector.train()\nfor part"},
            "You put the projector in training mode, even after `model.eval()`, so it would drop "
            "units while it transcribes. Leave its mode alone.",
        ),
        Mistake(
            "found by a piece of its name",
            {
                FROZEN: "for name, parameter in part.eval().named_parameters():\n"
                "            parameter.requires_grad = 'proj' in name"
            },
            "Layers inside the frozen parts still learn. Do you look for a piece of a name? An "
            "LLM has layers called `c_proj` or `q_proj`.",
        ),
        Mistake(
            "gradients turned off",
            {FROZEN: "part.eval()\n        torch.set_grad_enabled(False)"},
            "No parameter can learn, though the modes are right. Turning gradients off "
            "altogether also stops the projector.",
        ),
        Mistake(
            "whole model put in eval mode",
            {"for part": "model.eval()\nfor part"},
            "You call `eval` or `train` on the whole model, and those call `freeze`. Set the "
            "mode of each part.",
        ),
        Mistake(
            "mode set on the part alone",
            {".eval()": ".training = False"},
            "Each frozen part is in eval mode itself, but the layers inside it are not. Setting "
            "`part.training` does not reach them.",
        ),
    ],
    right_answers={
        "by name, one parameter at a time": """
            for name, parameter in model.named_parameters():
                parameter.requires_grad = name.startswith("projector.")
            for name, part in model.named_children():
                if name != "projector":
                    part.train(False)
        """,
        "everything, then the projector back": """
            model.requires_grad_(False)
            model.projector.requires_grad_(True)
            for module in set(model.modules()) - {model, *model.projector.modules()}:
                module.training = False
            return model
        """,
    },
)
