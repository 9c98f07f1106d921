"""Importing scikit-learn in a third of the time.

Before version 1.10 it imports pandas and `scipy.stats` for functions that no verb calls. While it
loads, each has a stand-in, which imports the real module if anything is ever asked of it.
"""

import sys
from importlib import import_module
from types import ModuleType
from typing import Any

_UNUSED = "pandas", "scipy.stats"


class _StandIn(ModuleType):
    def __getattr__(self, attribute: str) -> Any:
        self.withdraw()
        return getattr(import_module(self.__name__), attribute)

    def withdraw(self) -> None:
        if sys.modules.get(self.__name__) is self:
            del sys.modules[self.__name__]


def import_sklearn() -> None:
    stand_ins = {name: _StandIn(name) for name in _UNUSED if name not in sys.modules}
    sys.modules.update(stand_ins)
    try:
        import_module("sklearn.base")
    finally:
        for each in stand_ins.values():
            each.withdraw()
