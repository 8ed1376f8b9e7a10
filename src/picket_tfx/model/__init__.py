"""The self-supervised model of a table: how it is fitted, run and stored."""

import os

# XLA's older CPU code generator compiles this network in half the time, and the code runs as fast. XLA reads the
# variable once, at its first use in the process, and the user's own flags come last so that they win.
_QUICK_COMPILE = "--xla_backend_extra_options=xla_cpu_disable_new_fusion_emitters"
if _QUICK_COMPILE not in (_flags := os.environ.get("XLA_FLAGS", "")):
    os.environ["XLA_FLAGS"] = f"{_QUICK_COMPILE} {_flags}".strip()
