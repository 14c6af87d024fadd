"""Puts a loopback server behind a certificate from an authority made for the test."""

import ssl

import trustme


def secured(http, folder):
    """Call it before the server starts. Gives the file that a client must trust."""
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    http.socket = context.wrap_socket(http.socket, server_side=True)
    authority.cert_pem.write_to_path(folder / "authority.pem")
    return str(folder / "authority.pem")
