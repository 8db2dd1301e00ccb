"""The sandbox's own certificate authority, serving certificate and service-account key."""

import ipaddress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

# The API server checks the metrics API's certificate against the name of its Service.
_NAMES = ["localhost", "metrics-server.kube-system.svc"]


@dataclass(frozen=True)
class Certificates:
    authority: Path
    certificate: Path
    key: Path
    service_account_key: Path


def issue(folder: Path) -> Certificates:
    files = Certificates(
        folder / "ca.crt", folder / "server.crt", folder / "server.key", folder / "accounts.key"
    )
    signer = _write_key(folder / "ca.key")
    _write_key(files.service_account_key)
    # Python 3.13 verifies strictly: it wants the key usage and both key identifiers.
    usage = x509.KeyUsage(False, False, False, False, False, True, True, False, False)
    authority = (
        _draft("sandbox-ca", signer, signer)
        .add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
        .add_extension(usage, critical=True)
    )
    names = [x509.IPAddress(ipaddress.ip_address("127.0.0.1")), *map(x509.DNSName, _NAMES)]
    server = _draft("sandbox", _write_key(files.key), signer).add_extension(
        x509.SubjectAlternativeName(names), critical=False
    )
    for path, draft in (files.authority, authority), (files.certificate, server):
        signed = draft.sign(signer, hashes.SHA256())
        path.write_bytes(signed.public_bytes(serialization.Encoding.PEM))
    return files


def _write_key(path: Path) -> ec.EllipticCurvePrivateKey:
    key = ec.generate_private_key(ec.SECP256R1())
    path.write_bytes(
        key.private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.TraditionalOpenSSL,
            serialization.NoEncryption(),
        )
    )
    return key


def _draft(
    name: str, key: ec.EllipticCurvePrivateKey, signer: ec.EllipticCurvePrivateKey
) -> x509.CertificateBuilder:
    now = datetime.now(UTC)
    signer_id = x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key())
    return (
        x509.CertificateBuilder()
        .subject_name(x509.Name.from_rfc4514_string(f"CN={name}"))
        .issuer_name(x509.Name.from_rfc4514_string("CN=sandbox-ca"))
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - timedelta(hours=1))
        .not_valid_after(now + timedelta(days=365))
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
        .add_extension(signer_id, critical=False)
    )
