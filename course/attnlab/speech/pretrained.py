"""Loading Whisper and an LLM by name, through `transformers`."""

from dataclasses import dataclass
from typing import Any

import torch

from attnlab.errors import UserError
from attnlab.speech.extra import speech_package


@dataclass(frozen=True)
class Pretrained:
    whisper: Any  # its encoder and its own decoder
    processor: Any  # Whisper's feature extractor and tokenizer
    llm: Any
    tokenizer: Any


def load_pretrained(whisper_name: str, llm_name: str) -> Pretrained:
    """Each name is a model on Hugging Face, or a folder that holds one."""
    transformers = speech_package("transformers")
    transformers.logging.set_verbosity_error()
    if _load(transformers.AutoConfig, whisper_name).model_type != "whisper":
        raise UserError(f"{whisper_name} is not a Whisper model. Try openai/whisper-tiny.")
    return Pretrained(
        _load(transformers.WhisperForConditionalGeneration, whisper_name, dtype=torch.float32),
        _load(transformers.WhisperProcessor, whisper_name),
        _load(transformers.AutoModelForCausalLM, llm_name, dtype=torch.float32),
        _load(transformers.AutoTokenizer, llm_name),
    )


def pretrained_if_available(whisper_name: str, llm_name: str) -> Pretrained | None:
    """The models, or else None, with the way to get them printed."""
    try:
        return load_pretrained(whisper_name, llm_name)
    except UserError as error:
        print(
            f"The models are not available. {error}\n\n"
            "Until then, the cells that need them do nothing. Your exercises and your grade "
            "are unaffected."
        )
        return None


def _load(kind: Any, name: str, **options: Any) -> Any:
    try:
        return kind.from_pretrained(name, **options)
    except Exception as error:  # each of the hub, its HTTP client and safetensors has its own
        reason = str(error).strip().partition("\n")[0]
        raise UserError(
            f"{name} could not be loaded: {reason}\n\nCheck the name and your connection to "
            "huggingface.co, and run this cell again. Or, on a machine that is online, run "
            f"`hf download {name} --local-dir FOLDER`, copy the folder here, and put its path "
            "in place of the name."
        ) from error
