from attngrade.exercise import Case, Draw, Exercise, Mistake, Output

POOLED = "divides all the edits by all the references' characters"
EMPTY = "counts the edits of empty texts"
ABOVE_ONE = "can pass 1"


def case(topic: str, label: str, *pairs: tuple[str, str]) -> Case:
    predictions, references = map(list, zip(*pairs, strict=True))
    return Case(topic, label, {"predictions": predictions, "references": references})


def visible(draw: Draw) -> list[Case]:
    return [
        case(POOLED, "one text", ("3415", "31415")),
        case(POOLED, "a short text and a long one", ("1", "7"), ("27182", "271828")),
        case(POOLED, "a digit lands in the wrong text", ("123", "12"), ("45", "345"), ("6", "6")),
        case(POOLED, "the same error twice", ("19", "14"), ("19", "14"), ("265", "265")),
        case(POOLED, "pages with line breaks", ("314\n", "31\n4"), ("2\n71", "2\n7\n18")),
        case(EMPTY, "an empty reference", ("88", ""), ("3141592", "3141592")),
        case(EMPTY, "an empty prediction, and an empty pair", ("", "27"), ("", ""), ("5", "538")),
        case(EMPTY, "a text in the wrong place", ("", "314"), ("314", ""), ("15926", "15926")),
        case(ABOVE_ONE, "a prediction that rambles on", ("3111111", "31"), ("4", "4")),
    ]


def hidden(draw: Draw) -> list[Case]:
    """Each class gets the same patterns in other digits, and so the same rates."""
    table = str.maketrans("abcdefghij", "".join(map(str, draw.uniform(10).argsort().tolist())))

    def texts(topic: str, label: str, *pairs: tuple[str, str]) -> Case:
        return case(topic, label, *((p.translate(table), r.translate(table)) for p, r in pairs))

    return [
        texts(POOLED, "no errors", ("abc", "abc"), ("d", "d")),
        texts(POOLED, "one text", ("bcdefgaj", "abcdefghija")),
        texts(
            POOLED, "texts in each other's places", ("ab", "cde"), ("cde", "ab"), ("fghi", "fghi")
        ),
        texts(POOLED, "pages", ("ab\ncd\n", "ab\ncd"), ("efgh", "ef\ngh"), *[("i j", "ij")] * 3),
        texts(EMPTY, "empty references", ("abc", ""), ("", ""), ("defgh", "defghij"), ("a", "")),
        texts(EMPTY, "only empty predictions", ("", "abc"), ("", "d")),
        texts(EMPTY, "a text in the wrong place", ("abcd", ""), ("", "abcd"), ("efg", "efg")),
        texts(ABOVE_ONE, "one text", ("aaaaaaaaaaa", "bcd")),
        texts(ABOVE_ONE, "several texts", ("abababab", "ab"), ("c", "cd"), ("efghij", "j")),
    ]


EDITS, LENGTH = "sum(map(edit_distance, predictions, references))", "sum(map(len, references))"
PAIRS = "for p, r in zip(predictions, references)"

EXERCISE = Exercise(
    points=2,
    outputs=[Output("rate")],
    needs=["edit_distance"],
    visible=visible,
    hidden=hidden,
    mistakes=[
        Mistake(
            "averaged by line",
            {EDITS: f"sum(edit_distance(p, r) / len(r) {PAIRS})", LENGTH: "len(references)"},
            "You take each text's own rate and average those. A short text's errors then weigh "
            "more, and an empty reference divides by zero. Add up first, and divide once.",
        ),
        Mistake(
            "averaged by line, with a guard",
            {
                EDITS: f"sum(edit_distance(p, r) / max(len(r), 1) {PAIRS})",
                LENGTH: "len(references)",
            },
            "You average the texts' own rates, so an error in a short text weighs more than one "
            "in a long text. Add up first, and divide once.",
        ),
        Mistake(
            "divided by the predictions",
            {"len, references": "len, predictions"},
            "You divide by the length of the predictions, so a reader could lower its rate by "
            "writing more. Which length is the same for every reader?",
        ),
        Mistake(
            "divided by the longer text",
            {LENGTH: f"sum(max(len(p), len(r)) {PAIRS})"},
            "You divide by the longer text of each pair, which keeps the rate below 1. "
            "Only the references' lengths count.",
        ),
        Mistake(
            "divided by the number of texts",
            {LENGTH: "len(references)"},
            "You return the edits for each text. The rate is for each character.",
        ),
        Mistake(
            "capped at one",
            {f"edits / {LENGTH}": f"min(1.0, edits / {LENGTH})"},
            "You cap the rate at 1. A reader that writes too much can need more edits than there "
            "are true characters.",
        ),
        Mistake(
            "empty references skipped",
            {EDITS: f"sum(edit_distance(p, r) {PAIRS} if r)"},
            "You skip the pairs whose reference is empty. What was written for them is still "
            "wrong, and counts as insertions.",
        ),
        Mistake(
            "empty predictions skipped",
            {EDITS: f"sum(edit_distance(p, r) {PAIRS} if p)"},
            "An empty prediction costs you nothing. Each character that it lacks is an edit.",
        ),
        Mistake(
            "an empty reference counts one",
            {LENGTH: "sum(max(len(r), 1) for r in references)"},
            "You give an empty reference a length of 1. It needs no guard, since only the total "
            "is divided by.",
        ),
        Mistake(
            "compared place by place",
            {EDITS: f"sum(x != y {PAIRS} for x, y in zip(p, r))"},
            "You count the places where two texts differ, which misses insertions and deletions. "
            "You have a function that counts all three kinds of edit.",
        ),
        Mistake(
            "last pair only",
            {EDITS: "edit_distance(predictions[-1], references[-1])"},
            "Only the last pair's edits count. Does your loop add to its total, or replace it?",
        ),
        Mistake(
            "texts joined",
            {EDITS: 'edit_distance("".join(predictions), "".join(references))'},
            "You join all the texts into one, so a digit too many in one text can make up for a "
            "missing one in the next. Compare each pair alone.",
        ),
        Mistake(
            "lists compared",
            {EDITS: "edit_distance(predictions, references)"},
            "You hand `edit_distance` the two lists, so it counts whole texts that are wrong. "
            "It should compare the characters of each pair.",
        ),
        Mistake(
            "line breaks removed",
            {
                "edits = ": (
                    'predictions = [text.replace("\\n", "") for text in predictions]\n'
                    'references = [text.replace("\\n", "") for text in references]\nedits = '
                )
            },
            "You leave the line breaks out. A break in the wrong place is an error like any other.",
        ),
        Mistake(
            "an accuracy",
            {"return ": "return 1 - "},
            "You return one minus the rate. A perfect reader has a rate of 0.",
        ),
        Mistake(
            "a percentage",
            {"return ": "return 100 * "},
            "You return a percentage. One edit in a hundred characters is a rate of 0.01.",
        ),
    ],
    right_answers={
        "a loop with two counters": """
            assert len(predictions) == len(references)
            errors = characters = 0
            for i, truth in enumerate(references):
                errors += edit_distance(truth, predictions[i])
                characters += len(truth)
            return errors / max(characters, 1)
        """,
        "tensors, and the references joined": """
            pairs = zip(predictions, references, strict=True)
            distances = torch.tensor([edit_distance(list(p), list(r)) for p, r in pairs])
            return (distances.sum() / len("".join(references))).item()
        """,
    },
    harmless_mutants={
        "edits = sum(map(edit_distance, references, predictions))": "the distance is symmetric",
    },
)
