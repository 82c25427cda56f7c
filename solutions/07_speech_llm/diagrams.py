"""The lesson's diagrams. `make course` draws them into figures/."""

from matplotlib.figure import Figure

from attngrade.diagram import BLUE, GREEN, GREY, ORANGE, WHITE, Diagram


def _chain(page: Diagram, y: float, boxes: list[tuple[str, str]], pitch: float = 1.85) -> None:
    """Boxes in a row from x = 0.85, joined by arrows."""
    for i, (words, colour) in enumerate(boxes):
        x = 0.85 + pitch * i
        page.box(x, y, words, colour, 1.45, 0.65)
        if i:
            page.arrow((x - pitch + 0.725, y), (x - 0.725, y))


def pipeline() -> Figure:
    page = Diagram(9.2, 2.3)
    steps = [
        ("wave", WHITE),
        ("log-mel\nspectrogram", WHITE),
        ("Whisper's encoder\n(frozen)", BLUE),
        ("projector\n(trains)", ORANGE),
        ("LLM\n(frozen)", BLUE),
    ]
    _chain(page, 1.15, steps)
    rates = ["16,000 samples", "100 columns", "50 frames", "12.5 audio tokens"]
    for i, rate in enumerate(rates):
        page.text(0.85 + 1.85 * i, 1.75, f"{rate}\na second", size=9)
    page.text(8.25, 0.2, 'prompt: "Transcript:"', size=9)
    page.arrow((8.25, 0.35), (8.25, 0.825))
    page.arrow((8.25, 1.475), (8.25, 1.9))
    page.text(8.25, 2.08, '"seven"')
    return page.figure


def log_mel_steps() -> Figure:
    page = Diagram(9.2, 2.6)
    for i in range(4):
        page.grid(0.125 + 0.64 * i, 0.15 + 0.26 * i, [[(f"column {i}", BLUE)]], 1.6, 0.22)
    page.text(4.0, 0.6, "each window is 400 samples long, and starts 160 after the last", ha="left")
    steps = [
        ("1. STFT, less\nits last column", BLUE),
        ("2. power", WHITE),
        ("3. mel filters", ORANGE),
        ("4. log10", WHITE),
        ("5. floor, then\nrescale", GREEN),
    ]
    _chain(page, 1.75, steps)
    page.arrow((0.55, 0.37), (0.55, 1.425))
    for i, shape in enumerate(["complex (B, 201, T)", "(B, 201, T)", *["(B, M, T)"] * 3]):
        page.text(0.85 + 1.85 * i, 2.3, shape, size=9)
    return page.figure


def frozen_parts() -> Figure:
    page = Diagram(7.3, 2.3)
    _chain(page, 1.1, [("encoder", BLUE), ("projector", ORANGE), ("LLM", BLUE), ("loss", WHITE)])
    for i, state in enumerate(["False\neval mode", "True\ntraining mode", "False\neval mode"]):
        page.text(0.85 + 1.85 * i, 0.45, f"requires_grad {state}", size=9)
    page.arrow((6.4, 1.425), (6.4, 1.8), (4.9, 1.8), (4.9, 1.425))
    page.arrow((4.2, 1.425), (4.2, 1.8), (2.7, 1.8), (2.7, 1.425))
    page.text(4.55, 2.05, "the gradient passes through the LLM, and changes only the projector", 9)
    return page.figure


def _row(audio_tokens: int, word: str) -> list[tuple[str, str]]:
    row = [("audio", ORANGE)] * audio_tokens + [("prompt", BLUE)] * 2
    return [*row, (word, GREEN), ("<end>", GREEN)] + [("zeros", GREY)] * (4 - audio_tokens)


def _labels(row: list[tuple[str, str]]) -> list[tuple[str, str]]:
    return [(words, GREEN) if colour == GREEN else ("IGNORE", WHITE) for words, colour in row]


def splicing() -> Figure:
    page = Diagram(7.6, 3.0)
    rows = [_row(4, "seven"), _row(2, "five")]
    masks = [[("T", GREY) if colour == GREY else ("F", WHITE) for _, colour in row] for row in rows]
    tables = {"embeddings": rows, "mask": masks, "labels": [_labels(row) for row in rows]}
    for i, (name, table) in enumerate(tables.items()):
        page.text(1.15, 0.51 + 0.97 * i, name, ha="right")
        page.grid(1.3, 0.15 + 0.97 * i, table, width=0.76)
    return page.figure


def scored_positions() -> Figure:
    page = Diagram(7.6, 1.9)
    row = _row(2, "five")
    hidden = [(words, ORANGE if i in (3, 4) else GREY) for i, (words, _) in enumerate(row)]
    page.text(1.15, 0.38, "hidden at", ha="right")
    page.grid(1.3, 0.2, [hidden], width=0.76)
    page.text(1.15, 1.48, "labels", ha="right")
    page.grid(1.3, 1.3, [_labels(row)], width=0.76)
    for i in (3, 4):
        page.arrow((1.68 + 0.76 * i, 0.56), (2.44 + 0.76 * i, 1.3))
    page.text(4.0, 0.93, "through the head", size=9, ha="right")
    return page.figure


DIAGRAMS = [pipeline, log_mel_steps, frozen_parts, splicing, scored_positions]
