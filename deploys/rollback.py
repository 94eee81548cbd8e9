"""pyinfra inventory.py deploys/rollback.py"""

from tfgpu.deploys import rollback

rollback()
