"""Print the newest line of TFX whose wheels install on this machine."""

import platform
import sys

libc, version = platform.libc_ver()
new_glibc = libc == "glibc" and tuple(map(int, version.split(".")[:2])) >= (2, 39)
apple_silicon = sys.platform == "darwin" and platform.machine() == "arm64"
print("1.21" if new_glibc or apple_silicon else "1.16")
