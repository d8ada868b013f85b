# Three built-in fusions as rules, in the spellings that PyTorch exports: fuse_gelu, fuse_layer_norm and fuse_rms_norm.
version: 1
rules:
  - name: gelu
    match: |
      (x) => (y) <float root2 = {1.4142135}, float one = {1}, float half = {0.5}> {
        a = Div(x, root2)  b = Erf(a)  c = Add(b, one)  d = Mul(x, c)  y = Mul(d, half)
      }
    replace: &gelu "(x) => (y) { y = Gelu(x) }"

  - name: gelu_halved_first
    match: |
      (x) => (y) <float root2 = {1.4142135}, float one = {1}, float half = {0.5}> {
        a = Div(x, root2)  b = Erf(a)  c = Add(b, one)  d = Mul(c, half)  y = Mul(x, d)
      }
    replace: *gelu

  - name: tanh_gelu
    match: |
      (x) => (y) <float half = {0.5}, float three = {3}, float k = {0.044715}, float c = {0.7978846}, float one = {1}> {
        h = Mul(x, half)
        cube = Pow(x, three)  small = Mul(cube, k)  sum = Add(x, small)  inner = Mul(sum, c)
        t = Tanh(inner)  gate = Add(t, one)
        y = Mul(h, gate)
      }
    replace: '(x) => (y) { y = Gelu <approximate = "tanh"> (x) }'

  - name: layer_norm
    match: |
      (x, eps, scale, bias) => (y) <int64[1] last = {-1}, float two = {2}> {
        mean = ReduceMean(x, last)  centred = Sub(x, mean)
        square = Pow(centred, two)  variance = ReduceMean(square, last)
        padded = Add(variance, eps)  deviation = Sqrt(padded)
        normal = Div(centred, deviation)  scaled = Mul(normal, scale)  y = Add(scaled, bias)
      }
    replace: "(x, scale, bias) => (y) { y = LayerNormalization <epsilon = @epsilon> (x, scale, bias) }"
    where: rank(eps) == 0 and shape(scale) == [dim(x, -1)] and shape(bias) == shape(scale)
    compute: &epsilon {epsilon: value(eps)}

  - name: rms_norm
    match: |
      (x, eps, scale) => (y) <int64[1] last = {-1}, float two = {2}> {
        square = Pow(x, two)  mean = ReduceMean(square, last)  padded = Add(mean, eps)  root = Sqrt(padded)
        inverse = Reciprocal(root)  normal = Mul(x, inverse)  y = Mul(normal, scale)
      }
    replace: &rms_norm "(x, scale) => (y) { y = RMSNormalization <epsilon = @epsilon> (x, scale) }"
    where: &rms_fits rank(eps) == 0 and shape(scale) == [dim(x, -1)]
    compute: *epsilon

  - name: rms_norm_by_division
    match: |
      (x, eps, scale) => (y) <int64[1] last = {-1}, float one = {1}, float two = {2}> {
        square = Pow(x, two)  mean = ReduceMean(square, last)  padded = Add(mean, eps)  root = Sqrt(padded)
        inverse = Div(one, root)  normal = Mul(x, inverse)  y = Mul(normal, scale)
      }
    replace: *rms_norm
    where: *rms_fits
    compute: *epsilon
