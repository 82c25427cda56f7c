from attngrade.exercise import Case, Draw, Exercise, Mistake, Output, counted


def cases(draw: Draw, *grids: tuple[int, int, int]) -> list[Case]:
    return [
        Case(
            "stretches the grid to the image, with a peak of 1",
            f"a grid of {counted(height, 'row')} and {counted(width, 'column')}",
            {
                "weights": (2 * draw.normal(height * width)).softmax(dim=0),
                "grid_height": height,
                "factor": factor,
            },
        )
        for height, width, factor in grids
    ]


GRID = "reshape(grid_height, -1)"

EXERCISE = Exercise(
    points=2,
    outputs=[Output("overlay", ("row", "column"))],
    visible=lambda draw: cases(draw, (3, 4, 2), (2, 5, 4), (1, 6, 3), (4, 2, 5)),
    hidden=lambda draw: cases(draw, (2, 10, 16), (5, 3, 6), (1, 1, 8), (3, 7, 1), (6, 1, 4)),
    mistakes=[
        Mistake(
            "height and width swapped",
            {"(grid, size,": "(grid, size[::-1],"},
            "Your picture's height and width have changed places. OpenCV takes sizes in the other "
            "order from NumPy.",
        ),
        Mistake(
            "folded column by column",
            {GRID: "reshape(-1, grid_height).T"},
            "You fold the weights into the grid column by column. They were flattened row by row.",
        ),
        Mistake(
            "nearest neighbour",
            {"INTER_LINEAR": "INTER_NEAREST"},
            "Your picture is made of flat blocks, as with nearest-neighbour resizing. Blend "
            "linearly.",
        ),
        Mistake(
            "bicubic",
            {"INTER_LINEAR": "INTER_CUBIC"},
            "You resize bicubically, which can overshoot into negative weights. Blend linearly.",
        ),
        Mistake(
            "not scaled",
            {" / resized.max()": ""},
            "Your picture holds the raw weights, which are too faint to see. Its peak should be 1.",
        ),
        Mistake(
            "scaled before resizing",
            {"resized.max()": "grid.max()"},
            "You divide by the grid's largest weight. Blending lowers the peak, so yours ends up "
            "below 1. Scale after resizing.",
        ),
        Mistake(
            "minimum subtracted",
            {"resized / resized.max()": "(resized - resized.min()) / np.ptp(resized)"},
            "You stretch the values to run from 0 to 1. That would make even attention look sharp, "
            "so only divide.",
        ),
        Mistake(
            "a tensor returned",
            {"resized / resized.max()": "weights.new_tensor(resized / resized.max())"},
            "Your picture is a tensor. Return it as a NumPy array.",
        ),
        Mistake(
            "not detached",
            {".detach()": ""},
            "It fails on weights that come straight from a model, because NumPy cannot carry their "
            "gradient. Let go of it first.",
        ),
        Mistake(
            "corners aligned",
            {
                "cv2.resize(grid, size, interpolation=cv2.INTER_LINEAR)": "F.interpolate("
                "torch.tensor(grid)[None, None], size[::-1], None, 'bilinear', True)[0, 0].numpy()"
            },
            "You put the outer cells' weights on the picture's very edges, as "
            "`align_corners=True` does. Each weight belongs at the centre of its cell, which is "
            "what `cv2.resize` does.",
        ),
    ],
    right_answers={
        "scale factors": """
            grid = weights.numpy(force=True).astype(np.float64).reshape(grid_height, -1)
            picture = cv2.resize(grid, None, fx=factor, fy=factor)
            picture /= np.max(picture)
            return picture
        """,
        "torch's interpolate": """
            grid = weights.view(1, 1, grid_height, len(weights) // grid_height)
            picture = F.interpolate(grid, scale_factor=factor, mode="bilinear")[0, 0]
            return np.asarray((picture / picture.max()).detach().to("cpu"))
        """,
    },
    harmless_mutants={
        "grid = detached(weights).detach().cpu().reshape(grid_height, -1).numpy()": (
            "detached twice"
        ),
        "grid = weights.detach().cpu().view(grid_height, -1).numpy()": (
            "cutting one axis in two never needs a copy"
        ),
        "resized = cv2.resize(grid, size)": "bilinear is the default",
    },
)
