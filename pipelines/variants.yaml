# Three models from each input, with the shared work done once: the default, float16 and opset 13.
version: 1
stages:
  default:
    passes: [{include: default}]
    output: "{dir}/{stem}.onnx"
  float16:
    from: default
    passes: [convert_float16]
    output: "{dir}/{stem}.fp16.onnx"
  opset13:
    from: default
    passes: [{convert_opset: {target: 13}}, {include: default}]
    output: "{dir}/{stem}.opset13.onnx"
