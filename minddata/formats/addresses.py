"""Which network addresses someone else's data may make this machine connect to."""

from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

_GLOBAL_UNICAST, _NAT64 = ip_network("2000::/3"), ip_network("64:ff9b::/96")
# Early releases of Python 3.11 call most of the first block global. The second is Azure's address for its own machines.
_ONLY_SEEM_GLOBAL = ip_network("192.0.0.0/24"), ip_network("168.63.129.16/32")


def is_public(address: str) -> bool:
    """False for a private, loopback, link-local, multicast or reserved address, also for one inside an IPv6 address.

    >>> is_public("10.0.0.1"), is_public("::ffff:127.0.0.1")
    (False, False)
    """
    found = ip_address(address)
    if isinstance(found, IPv6Address):
        if inner := _inner_address(found):
            return is_public(str(inner))
        return found.is_global and found in _GLOBAL_UNICAST
    return found.is_global and not found.is_multicast and not any(found in block for block in _ONLY_SEEM_GLOBAL)


def _inner_address(address: IPv6Address) -> IPv4Address | None:
    return IPv4Address(address.packed[-4:]) if address in _NAT64 else address.ipv4_mapped or address.sixtofour
