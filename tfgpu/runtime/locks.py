"""The lab's lock, as a deploy obeys it."""

from tfgpu.runtime.session import Session
from tfgpu.settings import Settings


def apply(session: Session, settings: Settings) -> Settings:
    return settings
