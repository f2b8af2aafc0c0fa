"""`nld_dask.style` is the function of `nld style`, and the public place of L2SCA's patterns."""

import sys
from types import ModuleType

from nld_dask.analyses.style.command import style
from nld_dask.syntax.measures import complexity


class _CallableModule(ModuleType):
    __call__, __signature__ = style.__call__, style.__signature__


sys.modules[__name__].__class__ = _CallableModule
sys.modules[f"{__name__}.complexity"] = complexity
__path__: list[str] = []
