import string

from attngrade.exercise import Case, Draw, Exercise, Mistake, Output

SUBSTITUTES = "counts substitutions"
SHIFTS = "counts insertions and deletions"
MIXES = "finds the cheapest mixture of edits"


def case(topic: str, label: str, a: str | list[int], b: str | list[int]) -> Case:
    return Case(topic, label, {"a": a, "b": b})


def visible(draw: Draw) -> list[Case]:
    return [
        case(SUBSTITUTES, "one item differs", "314", "374"),
        case(SUBSTITUTES, "equal texts", "2718", "2718"),
        case(SUBSTITUTES, "the first and last items differ", "a141 ", "A1417"),
        case(SUBSTITUTES, "lists of tokens", [8, 12, 1000, 345, 7], [8, 3, 1000, 6, 7]),
        case(SHIFTS, "an item is missing", "3415", "31415"),
        case(SHIFTS, "items too many, at both ends", "90314155", "31415"),
        case(SHIFTS, "items missing at both ends", "41", "314159"),
        case(SHIFTS, "an item too many in the middle", "27718", "2718"),
        case(SHIFTS, "equal lengths, shifted by a line break", "\n314", "314\n"),
        case(SHIFTS, "`a` is empty", "", "314"),
        case(SHIFTS, "`b` is empty", "27", ""),
        case(MIXES, "the texts of the lesson's figure", "3475", "31415"),
        case(MIXES, "two neighbours are swapped", "1234", "1324"),
        case(MIXES, "a text that is shifted, and changed", "123456", "2395678"),
        case(MIXES, "longer texts", "3141592653589793", "27182818284590452"),
    ]


def hidden(draw: Draw) -> list[Case]:
    """Each class gets the same patterns in other letters, and so the same distances."""
    order = draw.uniform(26).argsort().tolist()
    letters = "".join(string.ascii_lowercase[i] for i in order)
    table = str.maketrans(string.ascii_letters, letters + letters.upper())

    def texts(topic: str, label: str, a: str, b: str) -> Case:
        return case(topic, label, a.translate(table), b.translate(table))

    def tokens(text: str) -> list[int]:
        return [7 * ord(letter) for letter in text.translate(table)]

    return [
        texts(SUBSTITUTES, "single items that differ", "q", "r"),
        texts(SUBSTITUTES, "equal texts with repeats", "aabaa", "aabaa"),
        texts(SUBSTITUTES, "many items differ", "Abcdefghijk\n", "axcyyfzzwjvu"),
        texts(SHIFTS, "both are empty", "", ""),
        texts(SHIFTS, "`a` is empty, and `b` is long", "", "abcabcabc"),
        texts(SHIFTS, "`b` is empty, and `a` is long", " bbbbbbb", ""),
        texts(SHIFTS, "a line is skipped", "abc\nhij", "abc\ndefgab\nhij"),
        texts(SHIFTS, "repeats are dropped", "aaabbbcdcc", "abc"),
        texts(SHIFTS, "a text that is shifted", "xyabcdefg", "abcdefgzz"),
        texts(MIXES, "swaps and shifts", "abcdefghijklmnop", "bacdxefhgijmnqrstu"),
        texts(MIXES, "a text and its reverse", "abcdefghijk", "kjihgfedcba"),
        case(MIXES, "lists of tokens", tokens("intentionally"), tokens("executional")),
    ]


TOP, LEFT = "list(range(len(b) + 1))", "row = [i]"
BEST = "min(above[j] + 1, row[j - 1] + 1, above[j - 1] + cost)"

EXERCISE = Exercise(
    points=3,
    outputs=[Output("distance")],
    visible=visible,
    hidden=hidden,
    mistakes=[
        Mistake(
            "substitution costs two",
            {"else 1": "else 2"},
            "You count a substitution as two edits, a deletion and an insertion. It is one.",
        ),
        Mistake(
            "cost inverted",
            {"==": "!="},
            "You charge for items that are equal, and substitute different ones for free.",
        ),
        Mistake(
            "matches never free",
            {"0 if a[i - 1] == b[j - 1] else 1": "1"},
            "Your distance is always the longer length, as if no two items were ever equal. "
            "What does it cost to keep an item?",
        ),
        Mistake(
            "compared place by place",
            {"above[-1]": "sum(x != y for x, y in zip(a, b)) + abs(len(a) - len(b))"},
            "You compare the items place by place, so one missing item makes all the later ones "
            "wrong. An insertion can shift them back.",
        ),
        Mistake(
            "both borders zero",
            {TOP: "[0] * (len(b) + 1)", LEFT: "row = [0]"},
            "Your table's first row and column are zeros, so the beginning of either sequence "
            "can be skipped for free. How many edits turn nothing into j items?",
        ),
        Mistake(
            "first row zero",
            {TOP: "[0] * (len(b) + 1)"},
            "Items at the beginning of `b` are inserted for free. Look at the border of your "
            "table where `a` is still empty.",
        ),
        Mistake(
            "first column zero",
            {LEFT: "row = [0]"},
            "Items at the beginning of `a` are deleted for free. Look at the border of your "
            "table where `b` is still empty.",
        ),
        Mistake(
            "first column one short",
            {LEFT: "row = [i - 1]"},
            "Deleting the first i items of `a` costs you only i - 1. Does your loop count from 0, "
            "where the table's rows count from 1?",
        ),
        Mistake(
            "one list for all rows",
            {TOP: f"row = {TOP}", f"    {LEFT}\n": "", "row.append(min(": "row[j] = (min("},
            "Your table behaves as if all its rows were one list, as `[[0] * m] * n` makes them. "
            "Each row needs a list of its own.",
        ),
        Mistake(
            "no deletions",
            {"above[j] + 1, ": ""},
            "You never delete an item of `a`, except at its beginning. A cell has three "
            "neighbours to come from.",
        ),
        Mistake(
            "no insertions",
            {"row[j - 1] + 1, ": ""},
            "You never insert an item of `b`, except at its beginning. A cell has three "
            "neighbours to come from.",
        ),
        Mistake(
            "one cost for all three",
            {BEST: "min(above[j], row[j - 1], above[j - 1]) + cost"},
            "Where two items are equal, you make insertions and deletions free as well, so a "
            "repeated item costs nothing. Only the diagonal step can be free.",
        ),
        Mistake(
            "dearest way",
            {"min(": "max("},
            "You take the dearest of the three ways into each cell. The distance is the cheapest.",
        ),
        Mistake(
            "items indexed by the row",
            {"a[i - 1] == b[j - 1]": "a[i] == b[j]"},
            "You index past the end of a sequence. Row 0 stands for no item at all, so which "
            "item is row i about?",
        ),
        Mistake(
            "last items left out",
            {"above[-1]": "above[max(len(b) - 1, 0)]", "len(a) + 1": "len(a)"},
            "The last item of each sequence never counts. The table has one more row and column "
            "than there are items, and the answer is in its very last cell.",
        ),
        Mistake(
            "best of the last row",
            {"above[-1]": "min(above)"},
            "You return the smallest number of the last row, which leaves the end of `b` out. "
            "Which cell is about all of both sequences?",
        ),
        Mistake(
            "no rows for an empty a",
            {"above[-1]": "row[-1]"},
            "It fails when `a` is empty, because the loop over its items never runs.",
        ),
        Mistake(
            "a swap costs one",
            {
                "for i in": "rows = [above]\nfor i in",
                "    above = row": (
                    "        if i > 1 and j > 1 and (a[i - 2], a[i - 1]) == (b[j - 1], b[j - 2]):\n"
                    "            row[j] = min(row[j], rows[-2][j - 2] + 1)\n"
                    "    rows.append(above := row)"
                ),
            },
            "You count swapping two neighbours as one edit, which is Damerau's distance. Here a "
            "swap takes two.",
        ),
        Mistake(
            "divided by the length",
            {"above[-1]": "above[-1] / max(len(b), 1)"},
            "You divide by the length of `b`. Return the number of edits: the next exercise makes "
            "a rate of it.",
        ),
        Mistake(
            "recursion without a table",
            {
                f"above = {TOP}": (
                    "if not a or not b:\n    return len(a) + len(b)\n"
                    "rests = [(a[1:], b, 1), (a, b[1:], 1), (a[1:], b[1:], a[0] != b[0])]\n"
                    "return min(edit_distance(x, y) + cost for x, y, cost in rests)"
                )
            },
            "Your recursion is right on short texts, but solves the same pairs of beginnings "
            "again and again, and would never finish a page. Keep each result in a table.",
        ),
        Mistake(
            "a float returned",
            {"above[-1]": "float(above[-1])"},
            "Your distance is a float, as from a table made by `zeros`. Return an int.",
        ),
        Mistake(
            "a tensor returned",
            {"above[-1]": "torch.tensor(above[-1])"},
            "Your distance is still inside a tensor. Return a plain Python int.",
        ),
    ],
    right_answers={
        "the whole table, with a shortcut for equal items": """
            table = [[i + j for j in range(len(b) + 1)] for i in range(len(a) + 1)]
            for i, x in enumerate(a):
                for j, y in enumerate(b):
                    if x == y:
                        table[i + 1][j + 1] = table[i][j]
                    else:
                        table[i + 1][j + 1] = 1 + min(table[i][j], table[i][j + 1], table[i + 1][j])
            return table[len(a)][len(b)]
        """,
        "recursion that remembers": """
            import functools

            @functools.cache
            def rest(i, j):
                if i == len(a) or j == len(b):
                    return len(a) - i + len(b) - j
                both = rest(i + 1, j + 1) + (a[i] != b[j])
                return min(rest(i + 1, j) + 1, rest(i, j + 1) + 1, both)

            return rest(0, 0)
        """,
        "one row of NumPy, with the shorter sequence along it": """
            import numpy as np

            if len(a) < len(b):
                return edit_distance(b, a)
            steps = row = np.arange(len(b) + 1)
            for x in a:
                differs = np.array([x != y for y in b], dtype=int)
                row = np.append(row[0] + 1, np.minimum(row[1:] + 1, row[:-1] + differs))
                row = np.minimum.accumulate(row - steps) + steps
            return row[-1]
        """,
    },
    harmless_mutants={
        "above = range(len(b) + 1)": "the first row is only read",
        "row.append(min(above[j] + 1, above[j - 1] + cost, row[j - 1] + 1))": "min has no order",
        "row.append(min(row[j - 1] + 1, above[j] + 1, above[j - 1] + cost))": "min has no order",
    },
)
