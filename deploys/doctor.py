"""pyinfra inventory.py deploys/doctor.py"""

from tfgpu.deploys.diagnose import doctor

doctor()
