"""pyinfra inventory.py deploys/remove.py"""

from tfgpu.deploys import remove

remove()
