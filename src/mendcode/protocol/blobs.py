"""How an event refers to a large value."""

import hashlib


def blob_name(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]
