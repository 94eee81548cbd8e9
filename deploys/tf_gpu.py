"""pyinfra inventory.py deploys/tf_gpu.py"""

from tfgpu.deploys import install

install()
