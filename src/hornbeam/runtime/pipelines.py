"""Two changes to how Numba compiles a function."""

from types import SimpleNamespace
from typing import Any

from llvmlite import binding as llvm
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _LinkOnlyLibrary(JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalize_dynamic_globals()
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0

    @property
    def codegen(self) -> Any:
        """Numba uses it to show the machine code its globals, and there is no such code."""
        return SimpleNamespace(set_env=lambda name, environment: None)


class LinkOnly(Compiler):
    """For a routine: it stays in LLVM's intermediate form, for the kernels that link it.

    Numba would optimise it and make machine code of it, together with all that it calls. A routine
    ten calls deep would so be compiled ten times, though only a kernel's copy ever runs.
    """

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.state.library = _LinkOnlyLibrary(self.state.targetctx.codegen(), "routine")


class _ShortLoopsLibrary(JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        options = llvm.create_pipeline_tuning_options(speed_level=3)
        options.loop_unrolling = options.loop_interleaving = options.loop_vectorization = False
        builder = llvm.create_pass_builder(self._codegen._tm, options)
        builder.getModulePassManager().run(self._final_module, builder)


class ShortLoops(Compiler):
    """For a kernel whose loops mostly run a few times.

    Unrolled or vectorised, each would become two or three loops, whose ends are all mispredicted.
    """

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.state.library = _ShortLoopsLibrary(self.state.targetctx.codegen(), "kernel")
        self.state.library.enable_object_caching()
