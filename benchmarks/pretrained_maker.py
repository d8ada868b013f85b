"""Downloads or exports one pretrained model, and makes realistic inputs for it, in the environment of exporters.yml.

Usage: python pretrained_maker.py NAME FOLDER

It writes FOLDER/NAME.onnx, inputs for judging as FOLDER/NAME.inputs.N.npz, and others for calibration in
FOLDER/calibration. The two kinds share no text and no photograph.
"""

import shutil
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx

Feed = dict[str, Any]

PROSE = Path(__file__).parent.parent / "LICENSE"
TOKENS = 128
PHOTOGRAPHS = ("astronaut", "chelsea", "coffee", "rocket", "stereo_motorcycle", "hubble_deep_field")
JUDGING_SETS, CALIBRATION_SETS = 2, 4


def passages(repository: str) -> list[Feed]:
    from transformers import AutoTokenizer

    tokenizer, words = AutoTokenizer.from_pretrained(repository), PROSE.read_text().split()
    texts = (" ".join(words[200 * index :][:200]) for index in range(JUDGING_SETS + CALIBRATION_SETS))
    feeds = [dict(tokenizer(text, truncation=True, max_length=TOKENS, return_tensors="np")) for text in texts]
    return [feed | {"position_ids": np.arange(TOKENS)[None]} for feed in feeds]


def photographs(repository: str) -> list[Feed]:
    import skimage.data
    from transformers import AutoImageProcessor

    processor = AutoImageProcessor.from_pretrained(repository)
    pictures = (getattr(skimage.data, name)() for name in PHOTOGRAPHS)
    return [dict(processor(each[0] if isinstance(each, tuple) else each, return_tensors="np")) for each in pictures]


@dataclass(frozen=True)
class Source:
    repository: str
    inputs: Callable[[str], list[Feed]]
    task: str | None = None
    """What optimum exports it for. Without one, the repository has an ONNX file."""


SOURCES = {
    "minilm": Source("Xenova/all-MiniLM-L6-v2", passages),
    "bert": Source("google-bert/bert-base-uncased", passages, "feature-extraction"),
    "distilgpt2": Source("distilbert/distilgpt2", passages, "text-generation"),
    "resnet50": Source("microsoft/resnet-50", photographs, "image-classification"),
    "dinov2": Source("facebook/dinov2-small", photographs, "feature-extraction"),
}


def fetch(source: Source, path: Path) -> None:
    if source.task is None:
        from huggingface_hub import hf_hub_download

        shutil.copyfile(hf_hub_download(source.repository, "onnx/model.onnx"), path)
        return
    from optimum.exporters.onnx import main_export

    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        main_export(source.repository, folder, task=source.task, do_validation=False)
        Path(folder, "model.onnx").rename(path)


def main(name: str, folder: Path) -> None:
    source, path = SOURCES[name], folder / f"{name}.onnx"
    fetch(source, path)
    names = [each.name for each in onnx.load(path).graph.input]
    (folder / "calibration").mkdir(exist_ok=True)
    feeds = source.inputs(source.repository)
    for place, share in (folder, feeds[:JUDGING_SETS]), (folder / "calibration", feeds[JUDGING_SETS:]):
        for index, feed in enumerate(share):
            np.savez(place / f"{name}.inputs.{index}.npz", **{each: feed[each] for each in names})


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
