# The default optimizations at opset 13, which nearly every runtime accepts.
version: 1
passes:
  # Optimizing first makes axes and shapes constant; optimizing again tidies what had to be spelled out.
  - include: default
  - convert_opset: {target: 13}
  - include: default
