"""Train labs 06 and 07 as their lessons define them, on the CPU, under three seeds.

It needs the real recordings and the pretrained models. The last line is JSON:
`projector_digit_error` and `llm_accuracy` are medians.
"""

import argparse
import json
import sys
import time
from collections.abc import Callable
from functools import partial
from statistics import mean, median
from typing import Any

import torch

from attngrade.labs import lab_of
from attngrade.lesson_code import lesson_code
from attnlab.errors import UserError
from attnlab.speech.fsdd_archive import SPEAKERS
from attnlab.speech.pretrained import Pretrained, load_pretrained
from attnlab.speech.recordings import WORDS, Recording, load_recordings
from attnlab.speech.spoken_digits import Speech, Split, random_strings, spoken_digits

SEEDS = (0, 1, 2)
BUDGET_S = 180
lab06, lab07 = lesson_code(lab_of("moe_projector")), lesson_code(lab_of("splice_audio"))
durations: list[float] = []


def timed(train: Callable[..., Any], steps: int, seed: int) -> Any:
    started = time.perf_counter()
    model = train(torch.device("cpu"), lambda loss: None, steps, seed)
    durations.append(time.perf_counter() - started)
    return model


def projector_errors(split: Split) -> dict[str, list[float]]:
    variants = {
        "four experts": partial(lab06.MoEAudioProjector, lab06.SMALL),
        "one expert": partial(lab06.MoEAudioProjector, lab06.SINGLE),
        "top 2": partial(lab06.SparseProjector, lab06.SMALL, 2, 0),
        "top 2, balanced": partial(lab06.SparseProjector, lab06.SMALL, 2, lab06.BALANCE),
    }
    speech, training_clips = random_strings(split, 1200), random_strings("train", 1000)[0]
    errors: dict[str, list[float]] = {}
    for name, make_projector in variants.items():
        for seed in SEEDS:
            listener = timed(partial(lab06.train_listener, make_projector), lab06.STEPS, seed)
            errors.setdefault(name, []).append(lab06.digit_error(listener, speech))
            line = f"{name}, seed {seed}: {errors[name][-1]:.2%} after {durations[-1]:.0f} s"
            if name == "four experts":
                blind = lab06.with_mean_router(listener, training_clips)
                errors.setdefault("mean router", []).append(lab06.digit_error(blind, speech))
                line += f"; {errors['mean router'][-1]:.2%} with the mean router"
            if name.startswith("top"):
                shares = lab06.choice_shares(listener.projector, speech[0])
                line += f"; shares from {shares.min():.2f} to {shares.max():.2f}"
            print(line, flush=True)
    return errors


def llm_accuracy(
    name: str, encoder: Any, models: Pretrained, training: Speech, scored: Speech, seed: int = 0
) -> float:
    model = timed(partial(lab07.train_projector, encoder, models, training), lab07.STEPS, seed)
    heard = lab07.transcribe(model, scored[0])
    accuracy = mean(text == WORDS[int(d)] for text, d in zip(heard, scored[1], strict=True))
    print(f"{name}: {accuracy:.1%} of {len(heard)} after {durations[-1]:.0f} s", flush=True)
    return accuracy


def llm_figures(
    models: Pretrained, recordings: list[Recording], split: Split, held_out: list[str]
) -> dict[str, Any]:
    encoder = lab07.ShortWhisper(models).eval()
    speech = partial(lab07.whisper_speech, encoder)
    run = partial(llm_accuracy, encoder=encoder, models=models)
    usual = {"training": speech(recordings, "train"), "scored": speech(recordings, split)}
    accuracies = [run(f"LLM, seed {seed}", **usual, seed=seed) for seed in SEEDS]
    new_voices = {
        speaker: run(
            f"{speaker} held out",
            training=speech([r for r in recordings if r.speaker != speaker], "train"),
            scored=speech([r for r in recordings if r.speaker == speaker], "train"),
        )
        for speaker in held_out
    }
    shipped = spoken_digits("train"), spoken_digits(split)
    without_whisper = llm_accuracy("shipped features", torch.nn.Identity(), models, *shipped)
    scored = [recording for recording in recordings if recording.split == split]
    alone = mean(lab07.says(lab07.whisper_alone(models, r.wave), r) for r in scored)
    print(f"Whisper alone: {alone:.1%} of {len(scored)}")
    return {
        "llm_accuracy": median(accuracies),
        "llm_accuracies": accuracies,
        "held_out_speaker_accuracy": new_voices,
        "shipped_features_accuracy": without_whisper,
        "whisper_alone_accuracy": alone,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--split", choices=["test", "validation"], default="test", help="tune on validation only"
    )
    parser.add_argument(
        "--held-out",
        nargs="+",
        choices=SPEAKERS,
        default=SPEAKERS[:1],
        help="speakers to leave out of training, one run each (default: the first)",
    )
    arguments = parser.parse_args()
    try:
        recordings = load_recordings()
        models = load_pretrained(lab07.WHISPER_NAME, lab07.LLM_NAME)
    except UserError as error:
        sys.exit(f"This benchmark needs the real recordings and models. {error}")
    errors = projector_errors(arguments.split)
    figures = {
        "projector_digit_error": median(errors["four experts"]),
        "projector_errors": errors,
        **llm_figures(models, recordings, arguments.split, arguments.held_out),
        "slowest_training_s": max(durations),
        "slowest_training_over_budget": max(durations) / BUDGET_S,
    }
    print(json.dumps(json.loads(json.dumps(figures), parse_float=lambda x: round(float(x), 4))))


if __name__ == "__main__":
    main()
