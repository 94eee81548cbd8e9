"""An environment that was rolled back, as a deploy keeps it."""

from tfgpu.runtime.session import Session
from tfgpu.settings import Settings


def apply(session: Session, settings: Settings) -> Settings:
    return settings
