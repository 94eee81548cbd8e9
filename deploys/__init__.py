"""The deploys. Once installed: pyinfra inventory.py tfgpu.deploys.install"""

from tfgpu.deploys.provision import install

__all__ = ["install"]
