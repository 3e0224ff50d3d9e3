"""Whole-file reads and writes whose failures are short errors and leave nothing half written."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path

from fuzzc.errors import FuzzcError

StrPath = str | os.PathLike[str]


def read_text(path: StrPath, max_bytes: int) -> str:
    """The text of a UTF-8 file of at most `max_bytes`."""
    try:
        with Path(path).open("rb") as file:
            size = os.fstat(file.fileno()).st_size  # 0 for a pipe
            content = b"" if size > max_bytes else file.read(size or max_bytes + 1)
        if max(size, len(content)) > max_bytes:
            raise FuzzcError(f"{path}: larger than the limit of {max_bytes // 2**20} MiB")
        return content.decode("utf-8-sig")
    except OSError as error:
        raise FuzzcError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        raise FuzzcError(f"{path}: not UTF-8 text (byte {error.start})") from None


def write_files(contents: Mapping[Path, bytes]) -> None:
    """Write every file in full beside its destination before any of them replaces an old one."""
    drafts: dict[Path, Path] = {}
    try:
        for path, content in contents.items():
            if path.exists() and not path.is_file():
                raise FuzzcError(f"cannot write {path}: it is not a regular file")
            target = path.resolve()
            target.parent.mkdir(parents=True, exist_ok=True)
            drafts[path] = target.with_name(f".{target.name}.{os.urandom(4).hex()}.tmp")
            drafts[path].write_bytes(content)
            if target.exists():
                shutil.copymode(target, drafts[path])
        for path, draft in drafts.items():
            draft.replace(path.resolve())
    except OSError as error:
        raise FuzzcError(f"cannot write {path}: {error.strerror}") from None
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)
