# The rules that the table of `./dev bench` applies. One or more of them fire on each of its workloads.
version: 1
rules:
  - name: relu_as_max
    match: "(x) => (y) { y = Relu(x) }"
    replace: "(x) => (y) <float zero = {0}> { y = Max(x, zero) }"
  - name: square
    match: "(x) => (y) <float two = {2}> { y = Pow(x, two) }"
    replace: "(x) => (y) { y = Mul(x, x) }"
  - name: silu_as_quotient
    match: "(x) => (y) { s = Sigmoid(x)  y = Mul(x, s) }"
    replace: "(x) => (y) <float one = {1}> { n = Neg(x)  e = Exp(n)  d = Add(e, one)  y = Div(x, d) }"
  - name: softsign
    match: "(x) => (y) <float one = {1}> { a = Abs(x)  d = Add(a, one)  y = Div(x, d) }"
    replace: "(x) => (y) { y = Softsign(x) }"
