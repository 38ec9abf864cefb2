"""Where the server listens, and the names that it answers to."""

import ipaddress
import socket
from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import urlsplit

from c4oracle.solver import InputError

_EVERY_INTERFACE = ("0.0.0.0", "::", "")
_LOOPBACK_OF = {"0.0.0.0": "127.0.0.1", "::": "::1"}


class Hosts(NamedTuple):
    """The names of this server."""

    listening_on: str
    other_names: Sequence[str]

    def include(self, header: str) -> bool:
        """Whether a Host header is ours. Another site can point a name of its own at this address."""
        if "@" in header:
            return False
        try:
            name = urlsplit(f"//{header}").hostname or ""
            return self._has_name(name) or self._has_address(name)
        except ValueError:  # the header is malformed, or it is a name and no address
            return False

    def _has_name(self, name: str) -> bool:
        names = ["localhost", self.listening_on, *self.other_names]
        return name in [own.lower() for own in names if own]

    def _has_address(self, text: str) -> bool:
        address = ipaddress.ip_address(text)
        return address.is_loopback or self.listening_on in _EVERY_INTERFACE


def listen(host: str, port: int) -> socket.socket:
    """A listening socket. Raises InputError if the address cannot be had."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"cannot listen on {host} port {port}: {cause}. Choose another --host or --port") from None


def is_private(listener: socket.socket) -> bool:
    """Whether only this machine can reach it."""
    address = listener.getsockname()[0]
    return address in _LOOPBACK_OF.values()


def url_of(listener: socket.socket) -> str:
    """Where a browser on this machine finds it."""
    bound_address, port = listener.getsockname()[:2]
    address = _LOOPBACK_OF.get(bound_address, bound_address)
    if ":" in address:
        address = f"[{address}]"
    return f"http://{address}:{port}/"
