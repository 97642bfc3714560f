"""Where the dashboard listens. Anywhere but on this machine alone, it does so over TLS."""

import hashlib
import re
import socket
import ssl
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path

import psutil
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from starlette.requests import HTTPConnection

from malaria_core.errors import MalariaError
from malaria_core.system.disk import write_whole

LOCAL_NAMES = ("127.0.0.1", "localhost")
EVERY_ADDRESS = "0.0.0.0"
_LOOPBACK = ("127.0.0.1", "::1")
_USUAL_NETWORKS = ("192.168.", "10.")
_HOST_NAME = re.compile(r"[a-z0-9]([a-z0-9.-]*[a-z0-9])?")
_RENEWED_BEFORE = timedelta(days=30)
_VALID = timedelta(days=820)  # phones refuse a certificate that lasts longer


@dataclass(frozen=True)
class Listener:
    """The server's address, and the names by which browsers may reach it."""

    port: int
    host: str = LOCAL_NAMES[0]
    tls: tuple[Path, Path] | None = None
    """The certificate and its key."""
    proxy_name: str | None = None
    """The name under which a TLS proxy on this machine passes requests on."""

    def __post_init__(self) -> None:
        if self.proxy_name is None:
            return
        if not _HOST_NAME.fullmatch(self.proxy_name):
            raise MalariaError(
                "Give the proxy's name alone, such as lab.example.org, with no https:// or port."
            )
        if self.host not in LOCAL_NAMES:
            raise MalariaError("Behind a proxy the dashboard stays on this machine. Drop --host.")

    @property
    def names(self) -> list[str]:
        """The host names that a request may carry."""
        return [*names_of(self.host), *filter(None, [self.proxy_name])]

    @property
    def is_on_network(self) -> bool:
        """Whether other machines can reach it."""
        return self.host not in LOCAL_NAMES or self.proxy_name is not None

    @property
    def url(self) -> str:
        """The address to open."""
        return f"http{'s' if self.tls else ''}://{self.names[0]}:{self.port}"

    def answers(self) -> bool:
        """Whether something listens at this address."""
        return answers(LOCAL_NAMES[0] if self.host == EVERY_ADDRESS else self.host, self.port)


def is_from_this_machine(connection: HTTPConnection) -> bool:
    """Whether the browser runs here. What a proxy passes on has another name or client."""
    return (
        connection.scope["server"][0] in _LOOPBACK
        and connection.url.hostname in LOCAL_NAMES
        and "x-forwarded-for" not in connection.headers
    )


def answers(host: str, port: int) -> bool:
    """Whether something listens at this port."""
    with socket.socket() as probe:
        return probe.connect_ex((host, port)) == 0


def names_of(host: str) -> list[str]:
    """What a browser may call the server."""
    if host in LOCAL_NAMES:
        return list(LOCAL_NAMES)
    if host != EVERY_ADDRESS:
        return [host.lower()]
    return [*sorted(_own_addresses()), socket.gethostname().lower(), *LOCAL_NAMES]


def local_addresses() -> list[str]:
    """This machine's addresses on private networks, those that Wi-Fi usually gives first."""
    addresses = map(ip_address, _own_addresses())
    private = [str(one) for one in addresses if one.is_private and not one.is_loopback]
    return sorted(private, key=lambda one: (not one.startswith(_USUAL_NETWORKS), one))


def _own_addresses() -> set[str]:
    cards = psutil.net_if_addrs().values()
    own = {one.address for card in cards for one in card if one.family == socket.AF_INET}
    return own - set(LOCAL_NAMES)


def own_certificate(folder: Path, names: list[str]) -> tuple[Path, Path]:
    """Self-signed, and kept for these names until it expires, so that browsers warn only once."""
    file = folder / f"{hashlib.sha256(' '.join(names).encode()).hexdigest()[:12]}.pem"
    now = datetime.now(UTC)
    if not file.exists() or _certificate(file).not_valid_after_utc < now + _RENEWED_BEFORE:
        key = ec.generate_private_key(ec.SECP256R1())
        subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "Malaria Smear Review")])
        certificate = (
            x509.CertificateBuilder(subject, subject, key.public_key(), x509.random_serial_number())
            .not_valid_before(now - timedelta(days=1))
            .not_valid_after(now + _VALID)
            .add_extension(x509.SubjectAlternativeName(map(_general_name, names)), critical=False)
            .add_extension(x509.ExtendedKeyUsage([x509.OID_SERVER_AUTH]), critical=False)
            .sign(key, hashes.SHA256())
        )
        pem = serialization.Encoding.PEM
        secret = key.private_bytes(
            pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        )
        write_whole(file, certificate.public_bytes(pem) + secret)
    return file, file


def _general_name(name: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ip_address(name))
    except ValueError:
        return x509.DNSName(name)


def _certificate(file: Path) -> x509.Certificate:
    return x509.load_pem_x509_certificate(file.read_bytes())


def fingerprint(certificate: Path, key: Path) -> str:
    """The certificate's SHA-256, as browsers show it. The key must belong to it."""
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(certificate, key, password="")
        return _certificate(certificate).fingerprint(hashes.SHA256()).hex(":").upper()
    except (OSError, ValueError) as error:
        raise MalariaError(
            "The certificate and its key must be a matching pair of PEM files, with no password."
        ) from error
