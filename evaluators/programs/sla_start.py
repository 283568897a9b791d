"""This script imports and runs the program that its first argument names.

Python compiles a script at every launch, but uses the stored bytecode of a module.
"""

import sys

if __name__ == "__main__":
    del sys.argv[0]
    __import__(sys.argv[0]).main()
