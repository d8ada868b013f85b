version: 1
stages:
  optimized: {passes: [{include: default}], output: "{dir}/{stem}.onnx"}
  newer: {from: optimized, passes: [{convert_opset: {target: 17}}], output: "{dir}/{stem}.opset17.onnx"}
