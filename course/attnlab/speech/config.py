"""The sizes of an audio projector."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ProjectorConfig:
    encoder_dim: int  # channels of each frame that comes in
    llm_dim: int  # channels of each token that goes out
    num_experts: int = 4
    projector_hidden_dim: int = 4096  # inside each expert
    projector_dropout: float = 0.1
