"""The deploys. Once installed: pyinfra inventory.py tfgpu.deploys.install, or .doctor"""

from tfgpu.deploys.diagnose import doctor
from tfgpu.deploys.provision import install

__all__ = ["doctor", "install"]
