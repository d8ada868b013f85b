version: 1
stages:
  optimized: {passes: [{include: default}], output: "{stem}.onnx"}
  newer: {from: optimized, passes: [{convert_opset: {target: 17}}], output: "{stem}.opset17.onnx"}
