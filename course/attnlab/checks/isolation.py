"""Keeping a check apart from the notebook's settings and from its output."""

import logging
import sys
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from IPython.utils.capture import CapturedIO, capture_output

_backends: Any = torch.backends
_KERNELS_WITH_A_PRECISION = (
    _backends.cuda.matmul,
    _backends.cudnn.conv,
)


@contextmanager
def default_settings() -> Iterator[None]:
    """Run under torch's defaults, then put back the student's settings and random state."""
    with ExitStack() as stack:
        stack.callback(torch.set_default_dtype, torch.get_default_dtype())
        torch.set_default_dtype(torch.float32)
        for kernels in _KERNELS_WITH_A_PRECISION:
            stack.callback(setattr, kernels, "fp32_precision", kernels.fp32_precision)
            kernels.fp32_precision = "ieee"
        # oneDNN would spend longer compiling a kernel for each tiny case than torch's own takes.
        stack.callback(setattr, _backends.mkldnn, "enabled", _backends.mkldnn.enabled)
        _backends.mkldnn.enabled = False
        if (device := torch.get_default_device()).type != "cpu":
            stack.callback(torch.set_default_device, device)
            torch.set_default_device(None)
        stack.enter_context(torch.inference_mode(False))
        stack.enter_context(torch.enable_grad())
        stack.enter_context(torch.autocast("cpu", enabled=False))
        stack.enter_context(torch.autograd.set_detect_anomaly(False))
        stack.callback(torch.set_rng_state, torch.get_rng_state())
        torch.default_generator.manual_seed(0)
        yield


@contextmanager
def no_logs_or_warnings() -> Iterator[None]:
    """nbgrader scores a cell 0 if anything reaches stderr, whichever library wrote it."""
    # A log handler keeps the stream that it was made with, so redirecting is not enough.
    with ExitStack() as stack:
        if (level := logging.root.manager.disable) < logging.CRITICAL:  # it visits every logger
            stack.callback(logging.disable, level)
            logging.disable(logging.CRITICAL)
        stack.enter_context(warnings.catch_warnings(action="ignore"))
        yield


@contextmanager
def captured_output() -> Iterator[CapturedIO]:
    """Hold back all output: an answer that prints or plots its inputs would show hidden cases."""
    figures_before = _open_figures()
    try:
        with no_logs_or_warnings(), capture_output() as captured:
            yield captured
    finally:
        for number in _open_figures() - figures_before:
            sys.modules["matplotlib.pyplot"].close(number)


def _open_figures() -> set[int]:
    pyplot = sys.modules.get("matplotlib.pyplot")
    return set(pyplot.get_fignums()) if pyplot else set()
