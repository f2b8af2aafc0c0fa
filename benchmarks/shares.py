"""Where a whole run's CPU time goes: the parser, kernels, classifiers, and all the rest.

python -m benchmarks.shares CORPUS [ARGUMENTS OF nld run]
"""

import os
import sys
import tempfile
import time
from collections import Counter

from numba.extending import is_jitted

from benchmarks.timing import NLD, command_cost, print_table

seconds, running = Counter(), []


class Timed:
    """A function whose time counts towards a part, unless another timed function called it."""

    def __init__(self, part, function):
        self.part, self.function = part, function

    def __call__(self, *arguments):
        running.append(time.process_time())
        try:
            return self.function(*arguments)
        finally:
            start = running.pop()
            seconds[self.part] += 0 if running else time.process_time() - start

    @property
    def _numba_type_(self):
        return self.function._numba_type_


def main():
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
    import nld_dask.analyses.classify.report.page
    import nld_dask.analyses.classify.run
    from nld_dask import cli
    from nld_dask.analyses.classify.learning.system import CLASSIFIERS
    from nld_dask.corpus import parsing

    parsing.parse_text = Timed("the parser", parsing.parse_text)
    CLASSIFIERS.update({name: Timed("classifiers", fit) for name, fit in CLASSIFIERS.items()})
    for name, module in list(sys.modules.items()):
        for key, value in vars(module).items() if name.startswith(nld_dask.__name__) else ():
            if is_jitted(value):
                setattr(module, key, Timed("kernels", value))
    with tempfile.TemporaryDirectory() as scratch:
        command_cost(NLD, "run", "--out", f"{scratch}/compiled", "--quiet")
        try:
            cli.main(["run", *sys.argv[1:], "--workers", "1", "--quiet", "--out", f"{scratch}/run"])
        except SystemExit as stop:
            if stop.code:
                raise
    total = time.process_time()
    parts = [*seconds.most_common(), ("the rest", total - seconds.total())]
    print_table(["part", "CPU s", "%"], [[part, it, 100 * it / total] for part, it in parts])


if __name__ == "__main__":
    main()
