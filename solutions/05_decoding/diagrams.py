"""The lesson's diagrams. `make course` draws them into figures/."""

from matplotlib.figure import Figure
from rapidfuzz.distance import Levenshtein

from attngrade.diagram import BLUE, GREEN, ORANGE, PINK, WHITE, Diagram, mask_cell
from attnlab.pages import page_of


def page_as_tokens() -> Figure:
    page = Diagram(9.0, 1.75)
    page.image(0.15, 0.15, page_of("314\n15\n926"), height=1.45)
    page.arrow((2.0, 0.88), (2.5, 0.88))
    left = 2.65
    for token in ["<start>", *"314", "<break>", *"15", "<break>", *"926", "<end>"]:
        width = 0.36 if token.isdigit() else 0.8
        colour = BLUE if token.isdigit() else ORANGE if token == "<break>" else WHITE
        page.grid(left, 0.7, [[(token, colour)]], width)
        left += width
    page.text(5.7, 1.35, "one image in, and one sequence out: nobody cuts the lines apart", size=9)
    return page.figure


def edit_table() -> Figure:
    page = Diagram(7.6, 2.9)
    a, b, size = "3475", "31415", 0.42
    path = {(0, 0), (1, 1), (1, 2), (2, 3), (3, 4), (4, 5)}
    for i in range(len(a) + 1):
        page.text(0.65, 0.86 + size * i, f"-{a}"[i])
        for j in range(len(b) + 1):
            distance, on_path = Levenshtein.distance(a[:i], b[:j]), (i, j) in path
            cell = (f"[{distance}]", ORANGE) if on_path else (str(distance), WHITE)
            page.grid(0.85 + size * j, 0.65 + size * i, [[cell]], size, size)
    for j, item in enumerate(f"-{b}"):
        page.text(1.06 + size * j, 0.47, item)
    page.text(2.1, 0.18, "b", style="italic")
    page.text(0.25, 1.7, "a", style="italic")

    for x, y, words in [(4.9, 0.6, "i - 1, j - 1"), (6.7, 0.6, "i - 1, j"), (4.9, 1.8, "i, j - 1")]:
        page.box(x, y, words, WHITE, 1.0, 0.42)
    page.box(6.7, 1.8, "i, j", BLUE, 1.0, 0.42)
    page.arrow((6.7, 0.81), (6.7, 1.59))
    page.text(6.78, 1.2, "delete,\n+ 1", size=9, ha="left")
    page.arrow((5.4, 1.8), (6.2, 1.8))
    page.text(5.8, 2.16, "insert, + 1", size=9)
    page.arrow((5.4, 0.81), (6.2, 1.59))
    page.text(5.55, 1.22, "keep, + 0, or\nsubstitute, + 1", size=9, ha="right")
    page.text(5.6, 2.62, "the path in brackets inserts a 1, and makes the 7 a 1", size=9)
    return page.figure


def pooled_errors() -> Figure:
    page = Diagram(7.2, 2.1)
    pairs = [("1", "7"), ("2718281", "27182818"), ("3141", "3141")]
    counts = [(Levenshtein.distance(*pair), len(pair[1])) for pair in pairs]
    edits, length = map(sum, zip(*counts, strict=True))
    for column, title in enumerate(["prediction", "reference", "edits", "length"]):
        page.text(0.75 + 1.1 * column, 0.22, title, size=9)
    rows = [[*pair, *map(str, count)] for pair, count in zip(pairs, counts, strict=True)]
    page.grid(0.2, 0.4, [[(cell, WHITE) for cell in row] for row in rows], width=1.1)
    page.text(2.3, 1.74, "in all", size=9, ha="right")
    page.grid(2.4, 1.56, [[(str(edits), ORANGE), (str(length), BLUE)]], width=1.1)
    page.arrow((4.7, 1.74), (5.1, 1.74))
    page.text(5.2, 1.74, f"CER = {edits} / {length} = {edits / length:.2f}", ha="left")
    mean = sum(wrong / total for wrong, total in counts) / len(counts)
    page.text(4.8, 0.9, f"the mean of the three\nrates would be {mean:.2f}", size=9, ha="left")
    return page.figure


def cached_rows() -> Figure:
    page = Diagram(7.4, 3.2)
    past, total, size = 4, 6, 0.36
    page.text(2.98, 0.18, "keys and values")
    kinds = [(str(j), BLUE if j < past else ORANGE) for j in range(total)]
    page.grid(1.9, 0.58, [kinds], size, 0.28)
    page.text(2.62, 0.45, "from the cache", size=9)
    page.text(3.7, 0.45, "new", size=9)
    for i in range(past):
        for j in range(i + 1):
            page.text(2.08 + size * j, 1.09 + 0.3 * i, "·", size=14)
    rows = [[mask_cell(j > i) for j in range(total)] for i in range(past, total)]
    page.grid(1.9, 2.2, rows)
    page.grid(1.45, 2.2, [[kind] for kind in kinds[past:]])
    page.text(1.35, 2.56, "new queries", ha="right")
    page.text(4.3, 1.55, "rows 0 to 3 were done in earlier calls,\nand cannot change", 9, ha="left")
    page.text(4.3, 2.56, "the mask, (Ln, Lp + Ln) = (2, 6)\nT is blocked", size=9, ha="left")
    return page.figure


def cached_layers() -> Figure:
    page = Diagram(8.6, 2.75)
    page.box(0.75, 0.6, "token 4,\nplus PE(4)", PINK, 1.2, 0.65)
    page.arrow((1.35, 0.6), (1.7, 0.6))
    for layer in range(2):
        left = 1.7 + 2.95 * layer
        page.text(left + 1.3, 0.14, f"layer {layer}", size=9)
        page.box(left + 0.55, 0.6, "cached\nattention", ORANGE, 1.1, 0.65)
        page.arrow((left + 1.1, 0.6), (left + 1.35, 0.6))
        page.box(left + 1.98, 0.6, "the other\ntwo steps", WHITE, 1.25, 0.65)
        page.arrow((left + 2.6, 0.6), (left + 2.95, 0.6))
        cells = [[(f"{kind}{j}", BLUE if j < 4 else ORANGE) for j in range(5)] for kind in "kv"]
        page.grid(left, 1.55, cells, width=0.4)
        page.arrow((left + 0.3, 1.55), (left + 0.3, 0.925))
        page.text(left + 0.22, 1.25, "read", size=9, ha="right")
        page.arrow((left + 0.85, 0.925), (left + 0.85, 1.2), (left + 1.8, 1.2), (left + 1.8, 1.55))
        page.text(left + 1.9, 1.3, "add", size=9, ha="left")
        page.text(left + 1.0, 2.48, f"cache[{layer}]", size=9)
    page.box(8.03, 0.6, "predict", GREEN, 0.85, 0.65)
    return page.figure


def beam_steps() -> Figure:
    page = Diagram(8.6, 3.75)
    # Each candidate: its text, its probability, its parent's row, and whether it is kept.
    steps = [
        [("A", 0.5, 0, True), ("B", 0.4, 0, True), ("<end>", 0.1, 0, False)],
        [
            *[("A A", 0.175, 0, False), ("A B", 0.125, 0, False), ("A <end>", 0.2, 0, True)],
            *[("B A", 0.36, 1, True), ("B B", 0.024, 1, False), ("B <end>", 0.016, 1, False)],
        ],
        [
            *[("A <end>", 0.2, 2, True), ("B A A", 0.025, 3, False)],
            *[("B A B", 0.011, 3, False), ("B A <end>", 0.324, 3, True)],
        ],
    ]
    tops = [[1.15, 2.1, 2.85], [0.7 + 0.45 * i for i in range(6)], [1.6, 2.05, 2.5, 2.95]]
    page.box(0.55, 1.85, "<start>", WHITE, 0.85, 0.34)
    parents, edge = [1.85], 0.975
    for step, (candidates, heights) in enumerate(zip(steps, tops, strict=True)):
        middle = 2.35 + 2.55 * step
        page.text(middle, 0.25, f"step {step + 1}", size=9)
        for (text, odds, parent, kept), y in zip(candidates, heights, strict=True):
            page.arrow((edge, parents[parent]), (middle - 0.9, y))
            page.box(middle, y, "", BLUE if kept else WHITE, 1.8, 0.34)
            weight = "bold" if kept else "normal"
            page.text(middle - 0.82, y, text, size=9, ha="left", weight=weight)
            page.text(middle + 0.82, y, f"{odds:.3f}", size=9, ha="right", weight=weight)
        parents, edge = heights, middle + 0.9
    page.text(7.45, 1.28, "finished, and still a candidate", size=9)
    page.text(4.3, 3.5, "each text with its probability; the two in bold are that step's beam", 9)
    return page.figure


def line_shares() -> Figure:
    page = Diagram(7.0, 2.05)
    weights = [[0, 0, 0.1], [0, 0, 0.1], [0.2, 0, 0], [0.5, 0.1, 0]]
    colours = [BLUE, BLUE, ORANGE, ORANGE]
    cells = [
        [(f"{w:g}", colour) for w in row] for row, colour in zip(weights, colours, strict=True)
    ]
    page.text(1.3, 0.2, "one step's weights, as a grid")
    page.grid(0.6, 0.42, cells, width=0.46)
    page.text(4.25, 0.2, "its shares")
    for line in range(2):
        y, share = 0.78 + 0.72 * line, sum(map(sum, weights[2 * line : 2 * line + 2]))
        page.text(2.15, y, "}", size=26)
        page.arrow((2.4, y), (3.9, y))
        page.text(3.1, y - 0.16, f"rows {2 * line} and {2 * line + 1}", size=9)
        page.grid(4.0, y - 0.18, [[(f"{share:.1f}", colours[2 * line])]], width=0.5)
        page.text(4.65, y, f"on line {line} of the text", size=9, ha="left")
    return page.figure


DIAGRAMS = [
    page_as_tokens,
    edit_table,
    pooled_errors,
    cached_rows,
    cached_layers,
    beam_steps,
    line_shares,
]
