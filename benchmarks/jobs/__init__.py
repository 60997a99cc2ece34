"""The jobs of the suite, a module for each section. Each calls the library as a user would."""

import os

# The suite's own process makes a few arrays, and must leave a GPU's memory to the jobs.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
