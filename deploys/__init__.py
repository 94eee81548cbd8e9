"""The deploys. Once installed: pyinfra inventory.py tfgpu.deploys.install, or .doctor"""

from pyinfra.api import deploy

from tfgpu.deploys.provision import install

__all__ = ["doctor", "install"]


@deploy("tfgpu doctor")
def doctor() -> None:
    """Say why TensorFlow would not use the host's GPUs, root cause first. Needs no root, and changes nothing."""
    from tfgpu.deploys import diagnose  # a rerun of `install` does not pay for loading it

    diagnose.run()
