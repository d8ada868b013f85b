# Raises the model to opset 23, or as near as it still runs, and fuses all that it can, Attention and RotaryEmbedding included.
version: 1
passes:
  - convert_opset: {target: 23, or_lower: true}
  - include: default
  - fuse_rotary_embedding
  - fuse_attention
  - include: default
