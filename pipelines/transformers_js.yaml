# From an export folder, the files that transformers.js loads: six precisions, the tokenizer and the configuration.
version: 1
copy_extra: true
# transformers.js finds no side file by itself.
save: {external_data: never}
stages:
  optimized: {passes: [tie_weights, {include: default}]}
  half: {from: optimized, passes: [convert_float16]}
  eight_bits: {from: optimized, passes: [quantize]}
  fp32: {from: optimized, passes: [], output: "{dir}/onnx/{stem}.onnx"}
  fp16: {from: half, passes: [], output: "{dir}/onnx/{stem}_fp16.onnx"}
  q8: {from: eight_bits, passes: [], output: "{dir}/onnx/{stem}_quantized.onnx"}
  int8: {from: eight_bits, passes: [], output: "{dir}/onnx/{stem}_int8.onnx"}
  q4: {from: optimized, passes: [{quantize: {bits: 4}}], output: "{dir}/onnx/{stem}_q4.onnx"}
  q4f16: {from: half, passes: [{quantize: {bits: 4}}], output: "{dir}/onnx/{stem}_q4f16.onnx"}
