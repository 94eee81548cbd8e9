"""pyinfra inventory.py deploys/doctor.py"""

from tfgpu.deploys import doctor

doctor()
