"""What the code assumes of libraries, and those of their defaults that would do harm."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

PACKAGE = Path(__file__).parents[1] / "nld_dask"


def python(code, folder, **variables):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("ORT_")}
    command, env = [sys.executable, "-B", "-c", code], inherited | variables
    return subprocess.check_output(command, cwd=folder, env=env, text=True).strip()


def test_a_kernel_is_compiled_again_when_a_helper_in_another_file_changes(tmp_path):
    (package := tmp_path / "nld_dask").mkdir()
    (package / "__init__.py").touch()
    (package / "base").mkdir()
    shutil.copy(PACKAGE / "base/jit.py", package / "base")
    (package / "outer.py").write_text(
        "from nld_dask.base.jit import kernel\n"
        "from nld_dask.inner import inner\n"
        "outer = kernel(lambda: inner())\n"
    )

    def with_helper(number):
        helper = f"from nld_dask.base.jit import helper\ninner = helper(lambda: {number})\n"
        (package / "inner.py").write_text(helper)
        code = "from nld_dask.outer import outer; print(outer(), len(outer.stats.cache_hits))"
        return python(code, tmp_path, NUMBA_CACHE_DIR=str(tmp_path / "cache"))

    assert [with_helper(number) for number in (1, 1, 2)] == ["1 0", "1 1", "2 0"]


def test_telemetry_is_off_before_onnxruntime_is_imported():
    code = "import os, sys, nld_dask.parser\n"
    code += "print(os.environ['ORT_DISABLE_TELEMETRY'], 'onnxruntime' in sys.modules)"
    assert python(code, PACKAGE.parent) == "1 False"


def test_a_short_command_imports_only_what_it_needs(tmp_path):
    (tmp_path / "trees.mrg").write_text("(S (NP (DT a) (NN cat)) (VP (VBD sat)))\n" * 2)
    code = """if True:
        import atexit, sys
        from nld_dask.cli import main
        assert not {"numpy", "pydantic"} & set(sys.modules)
        atexit.register(lambda: print(*sys.modules))
        main(["fragments", "trees.mrg", "--method", "cfg", "--out", "rules.tsv", "--quiet"])
    """
    for _ in range(2):  # The first may have to compile.
        imported = set(python(code, tmp_path, PYTHONPATH=str(PACKAGE.parent)).split())
    unneeded = {"bs4", "distributed", "lxml", "matplotlib", "onnxruntime", "pandas", "rich"}
    unneeded |= {"scipy.optimize", "scipy.special", "scipy.stats", "sklearn"}
    assert "numba" in imported
    assert not unneeded & imported
