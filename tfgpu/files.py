"""Writing a result on the controller, so that a reader sees the old file or the new one, and never half."""

import errno
import os
import shutil
import tempfile
from pathlib import Path


def _is_stream(target: Path) -> bool:
    """/dev/stdout, or a pipe."""
    return target.exists() and not target.is_file() and not target.is_dir()


def rehearse(path: str) -> None:
    """Raises the OSError that `save` would, and leaves nothing."""
    target = Path(path).expanduser()
    if target.is_dir() or path.endswith(os.sep):
        raise OSError(errno.EISDIR, os.strerror(errno.EISDIR))
    if target.exists() and not os.access(target, os.W_OK):
        raise OSError(errno.EACCES, os.strerror(errno.EACCES))
    if not _is_stream(target):
        tempfile.TemporaryFile(dir=next(folder for folder in target.resolve().parents if folder.exists())).close()


def save(path: str, text: str) -> None:
    """Makes the folders that are missing. A file that was there keeps its mode, and a link stays one."""
    target, content = Path(path).expanduser(), text.encode(errors="replace")
    if _is_stream(target):
        target.write_bytes(content)
        return
    target = target.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".{target.name}.{os.getpid()}")
    try:
        partial.write_bytes(content)
        if target.exists():
            shutil.copymode(target, partial)
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)
