"""The root cause of a failed HTTP request, which client libraries wrap in their own types."""

import json
import re
import ssl
from http.client import responses

MAX_DETAIL_CHARACTERS = 200


def describe_network_error(error: BaseException) -> str:
    """Name the cause of a failed request.

    Args:
        error: An exception from `requests`, `pooch` or `huggingface_hub`.

    Returns:
        A one-line phrase without credentials.
    """
    chain = [error]
    while (cause := chain[-1].__cause__ or chain[-1].__context__) and cause not in chain:
        chain.append(cause)
    for each in chain:
        if isinstance(each, ssl.SSLCertVerificationError):
            return (
                f"the TLS certificate is not trusted: {getattr(each, 'verify_message', each)}; "
                "for a private certificate authority, set SSL_CERT_FILE and REQUESTS_CA_BUNDLE"
            )
        status_code = getattr(getattr(each, "response", None), "status_code", 0)
        if status_code >= 400:
            return f"the server or a proxy answered {describe_status(status_code)}"
    if any(isinstance(each, json.JSONDecodeError) for each in chain):
        return "the response is not JSON, so it may come from a proxy"
    detail = " ".join(str(chain[-1]).split()) or type(chain[-1]).__name__
    detail = re.sub(r"//[^/\s]*@", "//", detail)[:MAX_DETAIL_CHARACTERS]
    # Matched by name, because each HTTP library defines its own class.
    is_proxy_error = any(type(each).__name__ == "ProxyError" for each in chain)
    return f"the proxy refused or failed: {detail}" if is_proxy_error else detail


def describe_status(status_code: int) -> str:
    """Return an HTTP status code with its reason phrase, as in `403 Forbidden`."""
    return f"{status_code} {responses.get(status_code, '')}".strip()
