"""A zip archive of one JSON document and some arrays, written in one step and read warily."""

from __future__ import annotations

import json
import math
import os
import stat
import tokenize
import uuid
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

_DOCUMENT = "model.json"
# contreg does not compress, but another program may have packed the file again. Text shrinks
# about tenfold then, and only a member that was made to fill the memory shrinks much more.
_MOST_INFLATION, _HARMLESS_BYTES = 20, 1 << 22

# What zipfile, json and NumPy raise for bytes that are not what they should be.
DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, OverflowError),
    *(LookupError, TypeError, ValueError, SyntaxError, tokenize.TokenError),
)


def write_archive(path: Path, document: str, arrays: dict[str, np.ndarray]) -> None:
    """Replace the file at `path` in one step, so that a failure leaves the old one whole."""
    target = path.resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"The folder {target.parent} does not exist. Create it first.")
    if target.is_dir():
        raise IsADirectoryError(f"{target} is a folder. Give the name of a file in it.")
    old = target.stat() if target.exists() else None
    # A rename needs only the folder's permission, and would replace a protected file.
    if old is not None and not (old.st_mode & 0o222 and os.access(target, os.W_OK)):
        raise PermissionError(f"{target} is read-only. Make it writable, or save to another path.")
    temporary = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        # A private file's replacement is private from its first byte.
        temporary.touch(0o666 if old is None else 0o600, exist_ok=False)
        with temporary.open("wb") as file:
            with zipfile.ZipFile(file, "w") as archive:
                archive.writestr(zipfile.ZipInfo(_DOCUMENT), document)
                for name, array in arrays.items():
                    with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                        np.save(member, array, allow_pickle=False)
            file.flush()
            os.fsync(file.fileno())
        if old is not None:
            _keep_access(temporary, old)
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)


def _keep_access(path: Path, old: os.stat_result) -> None:
    mode, new = stat.S_IMODE(old.st_mode), path.stat()
    if (new.st_uid, new.st_gid) != (old.st_uid, old.st_gid):
        try:  # only root may give a file away
            os.chown(path, old.st_uid if os.geteuid() == 0 else -1, old.st_gid)
        except PermissionError:  # what the old group was allowed must not pass to another
            mode &= ~0o070 | (mode & 0o007) << 3
    path.chmod(mode)


@dataclass(frozen=True)
class Archive:
    """An archive whose members are known not to inflate far beyond the file's size."""

    members: zipfile.ZipFile

    @classmethod
    def open(cls, file: BinaryIO) -> Archive:
        members, size = zipfile.ZipFile(file), os.fstat(file.fileno()).st_size
        inflated = sum(member.file_size for member in members.infolist())
        if inflated > _MOST_INFLATION * size + _HARMLESS_BYTES:
            raise ValueError(f"its {size:,} bytes would inflate to {inflated:,}")
        # zipfile bounds what it inflates at a time for these two methods only.
        methods = {member.compress_type for member in members.infolist()}
        if not methods <= {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
            raise ValueError("it is compressed by another method than deflate")
        return cls(members)

    def document(self) -> Any:
        with self.members.open(_DOCUMENT) as member:
            return json.loads(member.read(self.members.getinfo(_DOCUMENT).file_size))

    def shape(self, name: str) -> tuple[int, ...]:
        """The shape that an array's header claims, if the member has just those floats."""
        with self.members.open(f"{name}.npy") as member:
            # NumPy reads as long a header as is claimed, which in later versions may be gigabytes.
            if np.lib.format.read_magic(member) != (1, 0):
                raise ValueError(f"{name} has a header of an unknown version")
            shape, _, dtype = np.lib.format.read_array_header_1_0(member)
            room = self.members.getinfo(f"{name}.npy").file_size - member.tell()
        if dtype.kind != "f":
            raise ValueError(f"{name} holds {dtype} values, not floats")
        if min(shape, default=0) < 0 or math.prod(shape) * dtype.itemsize != room:
            raise ValueError(f"the header of {name} does not match its size")
        return shape

    def array(self, name: str) -> np.ndarray:
        """Reading a member to its end also checks its CRC."""
        with self.members.open(f"{name}.npy") as member:
            return np.lib.format.read_array(member, allow_pickle=False)
