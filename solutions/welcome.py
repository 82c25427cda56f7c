# %% [markdown]
"""
# Welcome to Attention Lab

You will build attention from nothing, then a model of your own that reads handwriting, and one that hears.
You need basic PyTorch: tensors, broadcasting and `nn.Module`. A laptop is enough.

| lab | you build | minutes |
|---|---|---|
| [01 Lines, padding and masks](01_masks/01_masks.ipynb) | batches of handwritten lines, and masks | 55 |
| [02 Attention from scratch](02_attention/02_attention.ipynb) | multi-head attention, equal to torch's | 80 |
| [03 Where a token is](03_positions/03_positions.ipynb) | 1D, 2D and rotary positions | 70 |
| [04 Read a line](04_handwriting/04_handwriting.ipynb) | a transformer that reads real digits | 95 |
| [05 Faster, better, whole pages](05_decoding/05_decoding.ipynb) | a key-value cache, beam search, and page reading | 115 |
| [06 A mixture of experts that hears](06_moe_projector/06_moe_projector.ipynb) | an audio projector, dense and sparse | 120 |
| [07 A frozen LLM that hears](07_speech_llm/07_speech_llm.ipynb) | speech into a pretrained language model | 80 |

## How a lab works

1. Run the cells from the top, with **Shift+Enter**.
2. Where a cell says `YOUR CODE HERE`, replace the `raise` line with your answer, and run the cell.
3. Run the check under it. If it says **not yet**, it shows the smallest case that fails, and names
   the mistake if it knows it. Stuck? Open the folded hints, one at a time.
4. Answer the written questions at the end: double-click `YOUR ANSWER HERE`.

Each lab starts from our answers to the earlier ones, so a hard exercise in one lab does not hold
you back in the next.

## Before you hand in

Save, open a terminal (**File > New > Terminal**), and check the saved file from a clean start:

```
attnlab check 01_masks/01_masks.ipynb
```

`attnlab progress` shows every lab at a glance. Your work stays in this folder, and
`attnlab start` never overwrites it.
"""
