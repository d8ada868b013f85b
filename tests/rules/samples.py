"""Rules that several tests use."""

SOFTSIGN = {
    "name": "softsign",
    "match": "(x) => (y) <float one = {1}> { a = Abs(x)  d = Add(a, one)  y = Div(x, d) }",
    "replace": "(x) => (y) { y = Softsign(x) }",
}
LOG_SOFTMAX = {
    "match": "(x) => (y) { p = Softmax <axis = @axis> (x)  y = Log(p) }",
    "replace": "(x) => (y) { y = LogSoftmax <axis = @axis> (x) }",
}
LAST_LOG_SOFTMAX = {"match": "(x) => (y) { p = Softmax(x)  y = Log(p) }", "replace": "(x) => (y) { y = LogSoftmax(x) }"}
GEMM = {
    "match": "(float[M,K] x, float[K,N] w, float[N] b) => (y) { p = MatMul(x, w)  y = Add(p, b) }",
    "replace": "(x, w, b) => (y) { t = Transpose(w)  y = Gemm <transB = 1> (x, t, b) }",
    "where": "constant(w)",
}
SCALED_CONV = {
    "match": """(x, w, b, s) => (y) {
        c = Conv <strides = @strides, pads = @pads> (x, w, b)
        y = Mul(c, s) }""",
    "replace": """(x, w, s, float[1] b = {0}) => (y) <int64[1] first = {0}> {
        sw = Mul(w, s)
        sizes = Shape(w)
        count = Gather(sizes, first)
        full = Expand(b, count)
        sb = Mul(full, s)
        y = Conv <strides = @strides, pads = @pads> (x, sw, sb) }""",
    "optional": ["b"],
    "where": ["constant(w)", "rank(s) == 0 and constant(s)"],
}
SIBLINGS = {
    "match": "(x, float[K,N] v, float[K,N] w) => (a, b) { a = MatMul(x, v)  b = MatMul(x, w) }",
    "replace": """(x, v, w) => (a, b) {
        both = Concat <axis = 1> (v, w)
        p = MatMul(x, both)
        a, b = Split <axis = -1, num_outputs = 2> (p) }""",
}
HALVE = {
    "match": "(x) => (y) <float two = {2}> { y = Div(x, two) }",
    "replace": "(x) => (y) <float half = {0.5}> { y = Mul(x, half) }",
}
LEAKY = {
    "match": "(x, slope) => (y) { s = Mul(x, slope)  y = Max(x, s) }",
    "replace": "(x) => (y) { y = LeakyRelu <alpha = @alpha> (x) }",
    "where": "rank(slope) == 0 and value(slope) > 0 and value(slope) < 1",
    "compute": {"alpha": "value(slope)"},
}
MEAN = {
    "match": "(x, axes) => (y) { y = ReduceMean <keepdims = @keep> (x, axes) }",
    "replace": """(x, axes) => (y) {
        total = ReduceSum <keepdims = @keep> (x, axes)
        count = Constant <value_float = @count> ()
        y = Div(total, count) }""",
    "where": "type(x) in [float, double] and len(values(axes)) == 1",
    "compute": {"count": "dim(x, values(axes)[0])"},
}
TRANSPOSES = {
    "match": "(x) => (y) { t = Transpose <perm = @p> (x)  y = Transpose <perm = @q> (t) }",
    "replace": "(x) => (y) { y = Identity(x) }",
    "where": "@p == [1, 0] and @q == @p",
}
SWAP = {"match": "(a, b) => (y) { y = Add(a, b) }", "replace": "(a, b) => (y) { y = Add(b, a) }"}
RIGHT = [SOFTSIGN, LOG_SOFTMAX, LAST_LOG_SOFTMAX, GEMM, SCALED_CONV, SIBLINGS, HALVE, LEAKY, MEAN, TRANSPOSES]
CLIP = {
    "match": "(x, low, high) => (y) { a = Max(x, low)  y = Min(a, high) }",
    "replace": "(x, low, high) => (y) { y = Clip(x, low, high) }",
    "where": "rank(low) == 0 and rank(high) == 0",
}


def softsign(element="float", one="float one = {1}", add="Add(a, one)", shape="[N,3]", outputs=""):
    ports = f"({element}{shape} x) => ({element}{shape} y{outputs})"
    return f"g {ports} <{one}> {{ a = Abs(x)  d = {add}  y = Div(x, d) }}"
