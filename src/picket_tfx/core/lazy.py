"""Names that a package exports, and imports only on first use."""

import importlib
from collections.abc import Callable


def lazy_names(package: str, **modules: str) -> Callable[[str], object]:
    """A `__getattr__` for `package` that finds each name in its module of `picket_tfx`.

    The package also imports those names under `TYPE_CHECKING`, so that they keep their types.
    """

    def find(name: str) -> object:
        if name not in modules:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"picket_tfx.{modules[name]}"), name)

    return find
