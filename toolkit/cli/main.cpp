#include "cli/onnxmill.h"

int main(int argc, char** argv) { return onnxmill::onnxmill_main(argc, argv, onnxmill::builtin_passes()); }
