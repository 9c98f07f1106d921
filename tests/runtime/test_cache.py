"""These run a copy of the package, with two small modules added, in fresh processes."""

import shutil
from pathlib import Path

import pytest
from samples import finish, start_python

import hornbeam

CALLEE = "from hornbeam.runtime.jit import routine\n@routine\ndef inner(x): return x + {}\n"
CALLER = """from hornbeam.runtime.jit import kernel
from hornbeam.callee import inner
@kernel
def outer(x): return inner(x)
"""


@pytest.fixture
def copy(tmp_path):
    package = tmp_path / "hornbeam"
    shutil.copytree(Path(hornbeam.__file__).parent, package, ignore=lambda *_: ["__pycache__"])
    (package / "callee.py").write_text(CALLEE.format(1))
    (package / "caller.py").write_text(CALLER)
    return package


def _start(package, argument=1):
    return start_python(
        f"from hornbeam.caller import outer; print(outer({argument}))",
        PYTHONPATH=package.parent,
        PYTHONDONTWRITEBYTECODE=1,
        NUMBA_CACHE_DIR="",
        HOME=package.parent / "home",
        XDG_CACHE_HOME=package.parent / "home",
    )


def _run(package, argument=1):
    output, errors = finish(_start(package, argument))
    return output, "compiling" in errors


def test_compiles_once_says_so_and_notices_an_edit_to_a_callee(copy):
    assert _run(copy) == ("2", True)
    assert _run(copy) == ("2", False)
    (copy / "callee.py").write_text(CALLEE.format(5))
    assert _run(copy) == ("6", True)
    assert len(list(copy.rglob("*.kernel"))) == 1


def test_a_damaged_cache_is_compiled_again(copy):
    _run(copy)
    (saved,) = copy.rglob("*.kernel")
    saved.write_bytes(saved.read_bytes()[:200])
    assert _run(copy) == ("2", True)


def test_a_read_only_install_uses_the_home_folder_and_then_nothing(copy):
    # A file in a folder's place blocks even the superuser, whom permissions do not.
    (copy / "__pycache__").touch()
    assert [_run(copy), _run(copy)] == [("2", True), ("2", False)]
    shutil.rmtree(copy.parent / "home")
    (copy.parent / "home").touch()
    assert [_run(copy), _run(copy)] == [("2", True), ("2", True)]


def test_several_first_runs_at_once(copy):
    processes = [_start(copy, argument) for argument in (1, 1.5, 1, 1.5)]
    assert [finish(each)[0] for each in processes] == ["2", "2.5", "2", "2.5"]
    assert [_run(copy, 1), _run(copy, 1.5)] == [("2", False), ("2.5", False)]
