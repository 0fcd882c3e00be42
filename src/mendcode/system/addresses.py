"""Telling public network addresses from those of this machine and its networks."""

import contextlib
import ipaddress
import re
import socket

import anyio

_LOCAL_ENDINGS = (".localhost", ".local", ".internal", ".lan", ".home.arpa")
_PUNYCODE = re.compile(r"(?<![^.])xn--([^.]{1,59})(?![^.])")
_NAT64 = ipaddress.ip_network("64:ff9b::/96")


def usual_spelling(host: str) -> str:
    """The same for all ways of writing a host: with a final dot, in Punycode, or as a number in another form."""
    host = host.lower().rstrip(".")
    with contextlib.suppress(OSError, ValueError):
        return socket.inet_ntoa(socket.inet_aton(host))
    with contextlib.suppress(ValueError):
        address = ipaddress.IPv6Address(host)
        return str(address.ipv4_mapped or address)
    with contextlib.suppress(UnicodeError):
        return _PUNYCODE.sub(lambda label: label[1].encode().decode("punycode"), host)
    return host


def is_private(host: str) -> bool:
    """From the name or number alone, however the number is spelt: `127.1` and `0x7f000001` are loopback."""
    try:
        address = ipaddress.ip_address(host := usual_spelling(host))
    except ValueError:
        return "." not in host or host.endswith(_LOCAL_ENDINGS)
    if isinstance(address, ipaddress.IPv6Address):
        translated = ipaddress.IPv4Address(int(address) & 0xFFFFFFFF) if address in _NAT64 else None
        address = address.sixtofour or translated or address
    return not address.is_global or address.is_multicast or getattr(address, "is_site_local", False)


async def resolve(host: str) -> list[str]:
    """Nothing, if the name is unknown here."""
    try:
        found = await anyio.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        return []
    return list(dict.fromkeys(entry[4][0] for entry in found))
