"""The certificate for STARTTLS. One that cannot be loaded is a SpamdError."""

import ssl
from functools import lru_cache
from pathlib import Path

from spamd.config.proxy import Proxy
from spamd.errors import SpamdError


def tls_context(settings: Proxy) -> ssl.SSLContext | None:
    """None if no certificate is configured. A renewed one is picked up at the next call."""
    if not (certificate := settings.tls_certificate):
        return None
    key = settings.tls_key or certificate
    try:
        return _load(certificate, key, (certificate.stat().st_ctime_ns, key.stat().st_ctime_ns))
    except OSError as error:
        raise SpamdError(
            f"cannot load the certificate {certificate} with the key in {key}: {error.strerror};"
            " both must be readable PEM files that belong together, with no passphrase"
        ) from None


@lru_cache(maxsize=1)
def _load(certificate: Path, key: Path, changed_at: tuple[int, int]) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key, password="")  # Without it, OpenSSL would ask on the terminal.
    return context
