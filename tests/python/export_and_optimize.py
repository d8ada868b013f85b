"""Runs in a virtual environment that has the wheel, torch, onnx and onnxruntime."""

import os

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnx
import onnxmill
import onnxruntime
import torch

layer = torch.nn.TransformerEncoderLayer(64, 4, 128, batch_first=True).eval()
tokens = torch.randn(2, 10, 64)
exported = torch.onnx.export(layer, (tokens,), dynamic_shapes=[{0: "batch", 1: "sequence"}])

small = onnxmill.optimize(exported, verify={"required": True}, samples=(tokens,))

assert isinstance(small, onnx.ModelProto)
assert len(small.graph.node) < len(exported.model_proto.graph.node)
assert onnxmill.verify(exported, small).runtime == onnxruntime.__version__
(result,) = onnxruntime.InferenceSession(small.SerializeToString()).run(None, {"src": tokens.numpy()})
torch.testing.assert_close(torch.from_numpy(result), layer(tokens), rtol=1e-4, atol=1e-4)
print(len(exported.model_proto.graph.node), "nodes became", len(small.graph.node))
