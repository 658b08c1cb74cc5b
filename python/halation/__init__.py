"""Fast image filters on arrays, generated with Halide.

Each stage is a function, such as `blur(image, sigma=2)`. `apply` and `Pipeline` run chains and programs, and
`halation.ndimage` stands in for `scipy.ndimage`.
"""

from halation._apply import apply as apply
from halation._machine import DeviceInfo as DeviceInfo
from halation._machine import backends as backends
from halation._machine import devices as devices
from halation._machine import set_threads as set_threads
from halation._native import version as _version
from halation._pipeline import Pipeline as Pipeline
from halation._stages import *  # noqa: F403

__version__ = _version
