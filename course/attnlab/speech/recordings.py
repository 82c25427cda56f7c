"""The 3,000 recordings of spoken digits, and their splits."""

import io
from dataclasses import dataclass

from torch import Tensor

from attnlab.errors import UserError
from attnlab.speech.audio import decode_audio, levelled
from attnlab.speech.fsdd_archive import fsdd_files
from attnlab.speech.spoken_digits import Split

WORDS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")


@dataclass(frozen=True)
class Recording:
    wave: Tensor  # (N,), at 16 kHz
    digit: int
    speaker: str
    take: int  # each speaker said each digit 50 times

    @property
    def word(self) -> str:
        return WORDS[self.digit]

    @property
    def split(self) -> Split:
        """Takes 0 to 4 are the data set's official test set."""
        return "test" if self.take < 5 else "validation" if self.take < 10 else "train"


def load_recordings() -> list[Recording]:
    """All of them, or a `UserError` that says why not."""
    recordings = []
    for name, content in fsdd_files().items():
        digit, speaker, take = name.removesuffix(".wav").split("_")
        wave = levelled(decode_audio(io.BytesIO(content), name))
        recordings.append(Recording(wave, int(digit), speaker, int(take)))
    return recordings


def recordings_if_available() -> list[Recording]:
    """All of them, or else none, with the reason printed."""
    try:
        return load_recordings()
    except UserError as error:
        print(
            f"The recordings are not available. {error}\n\n"
            "The lab goes on without them, and without Whisper: the same projector and LLM will "
            "train on lab 06's features. There is then nothing to listen to, and the model "
            "cannot transcribe a file of your own. Your exercises and your grade are unaffected."
        )
        return []
