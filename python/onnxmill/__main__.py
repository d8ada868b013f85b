"""`python -m onnxmill` is the command line, for where the installer's folder of programs is not on the path."""

import os
import sys

from onnxmill._program import executable

os.execv(executable(), ["onnxmill", *sys.argv[1:]])
