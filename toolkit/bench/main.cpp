#include "bench/program.h"

int main(int argc, char** argv) { return onnxmill::bench::bench_main(argc, argv, onnxmill::builtin_passes()); }
