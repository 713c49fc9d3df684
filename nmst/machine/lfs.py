"""Git LFS leaves a small pointer where a large file should be, unless it is asked for the file."""

POINTER_START = b"version https://git-lfs"
POINTER_CAUSE = "a Git LFS pointer, not the file itself"
