"""Runs one other optimizer or quantizer from file to file, in the environment of peers.yml.

Usage: python peer_worker.py PEER, as the worker of worker.py.
"""

import importlib.metadata
import os
import re
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnx
from worker import Message, serve


@dataclass(frozen=True)
class Job:
    source: Path
    target: Path
    external: bool
    """Whether the weights are in a side file."""
    samples: list[str]


Optimizer = Callable[[Job], None]


def save(model: onnx.ModelProto, job: Job) -> None:
    onnx.save(model, job.target, save_as_external_data=job.external, location=f"{job.target.name}.data")


def load_at_opset(job: Job, opset: int) -> onnx.ModelProto:
    """ONNX Runtime's quantizers write invalid models from those that are too old, so users convert these first."""
    model = onnx.load(job.source)
    is_old = any(not each.domain and each.version < opset for each in model.opset_import)
    return onnx.version_converter.convert_version(model, opset) if is_old else model


def run_onnxsim(job: Job) -> None:
    import onnxsim

    save(onnxsim.simplify(str(job.source))[0], job)


def run_onnxslim(job: Job) -> None:
    import onnxslim

    # Given an output path, it would also spend time on a summary.
    save(onnxslim.slim(str(job.source)), job)


def run_onnxscript(job: Job) -> None:
    import onnx_ir
    import onnxscript.optimizer

    model = onnxscript.optimizer.optimize(onnx_ir.load(job.source))
    onnx_ir.save(model, job.target, external_data=f"{job.target.name}.data" if job.external else None)


def run_onnxoptimizer(job: Job) -> None:
    import onnxoptimizer

    save(onnxoptimizer.optimize(onnx.load(job.source)), job)


def run_onnxruntime(job: Job) -> None:
    """The basic level is the one whose output is standard ONNX."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(job.target)
    # Threads and packed weights only prepare for running the model.
    options.intra_op_num_threads = 1
    options.add_session_config_entry("session.disable_prepacking", "1")
    if job.external:
        options.add_session_config_entry(
            "session.optimized_model_external_initializers_file_name", f"{job.target.name}.data"
        )
    onnxruntime.InferenceSession(str(job.source), options, providers=["CPUExecutionProvider"])


def run_quantize_dynamic(job: Job) -> None:
    """By channel and unsigned, which is its most accurate form on any processor. Its ConvInteger is left out as slow."""
    from onnxruntime.quantization import QuantType, quantize_dynamic

    quantize_dynamic(job.source, job.target, ["MatMul", "Gather"], per_channel=True, weight_type=QuantType.QUInt8)


def run_quantize_static(job: Job) -> None:
    """After the preparation that its manual asks for; by channel, and unsigned."""
    from onnxruntime.quantization import QuantType, quant_pre_process, quantize_static

    feeds = (dict(np.load(file)) for file in job.samples)
    reader = SimpleNamespace(get_next=lambda: next(feeds, None))
    quant_pre_process(load_at_opset(job, 13), job.target, skip_symbolic_shape=True)
    unsigned = QuantType.QUInt8
    quantize_static(job.target, job.target, reader, per_channel=True, activation_type=unsigned, weight_type=unsigned)


def run_matmul_nbits(job: Job) -> None:
    """In blocks of 32, as `int4` has them, and with the embeddings."""
    from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

    quantizer = MatMulNBitsQuantizer(
        load_at_opset(job, 18), bits=4, block_size=32, accuracy_level=4, op_types_to_quantize=("MatMul", "Gather")
    )
    quantizer.process()
    save(quantizer.model.model, job)


def run_float16(job: Job) -> None:
    from onnxruntime.transformers.float16 import convert_float_to_float16

    save(convert_float_to_float16(onnx.load(job.source), keep_io_types=True), job)


PEERS: dict[str, Optimizer] = {
    "onnxruntime": run_onnxruntime,
    "onnxoptimizer": run_onnxoptimizer,
    "onnxsim": run_onnxsim,
    "onnxslim": run_onnxslim,
    "onnxscript": run_onnxscript,
}
# Each name begins with that of the package.
CONVERTERS: dict[str, Optimizer] = {
    "onnxruntime quantize_dynamic": run_quantize_dynamic,
    "onnxruntime quantize_static": run_quantize_static,
    "onnxruntime MatMulNBits": run_matmul_nbits,
    "onnxruntime float16": run_float16,
}


def warm_up(optimize: Optimizer) -> None:
    """Gets the imports done, and whatever else happens on first use."""
    text = """<ir_version: 8, opset_import: ["": 17]>
        g (float[N] x) => (float[N] y) <float one = {1}> { two = Add(one, one)  y = Mul(x, two) }"""
    with tempfile.TemporaryDirectory() as folder:
        onnx.save(onnx.parser.parse_model(text), f"{folder}/in.onnx")
        np.savez(f"{folder}/in.npz", x=np.ones(2, np.float32))
        optimize(Job(Path(folder, "in.onnx"), Path(folder, "out.onnx"), False, [f"{folder}/in.npz"]))


def megabytes(field: str) -> float:
    return int(re.findall(rf"{field}:\s*(\d+) kB", Path("/proc/self/status").read_text())[0]) * 1024 / 1e6


def main(peer: str) -> None:
    optimize = (PEERS | CONVERTERS)[peer]
    warm_up(optimize)
    imports = megabytes("VmRSS")

    def do_job(job: Message) -> Message:
        before, start = sum(os.times()[:4]), time.perf_counter()
        optimize(Job(Path(job["source"]), Path(job["target"]), job["external"], job["samples"]))
        return {
            "wall_seconds": time.perf_counter() - start,
            "cpu_seconds": sum(os.times()[:4]) - before,
            "peak_megabytes": megabytes("VmHWM") - imports,
            "version": importlib.metadata.version(peer.split()[0]),
        }

    serve(do_job)


if __name__ == "__main__":
    main(sys.argv[1])
