"""An HTTP/1.0 server on OpenSSL. It ends each reply by closing, with no close_notify.

Arguments: the TLS version, the certificate's name, and the file of the clients' authority, if any.
It prints its port, and ends with its standard input.
"""

import json
import socket
import ssl
import sys
import threading

version, name, *client_authority = sys.argv[1:]
context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.minimum_version = context.maximum_version = ssl.TLSVersion[version]
context.load_cert_chain(f"{name}.crt", f"{name}.key")
context.sni_callback = lambda client, asked, _: setattr(client, "asked", asked)
if client_authority:
    context.verify_mode = ssl.CERT_REQUIRED
    context.load_verify_locations(client_authority[0])


def answer(plain: socket.socket) -> None:
    with context.wrap_socket(plain, server_side=True) as client, client.makefile("rb") as request:
        path = request.readline().split()[1]
        while request.readline().strip():
            pass
        body = json.dumps({"asked": getattr(client, "asked", None)}).encode()
        length = b"Content-Length: %d\r\n" % (len(body) + 1) if path == b"/short" else b""
        if path == b"/cut":
            body = body[:-1]
        client.sendall(b"HTTP/1.0 200 OK\r\n" + length + b"\r\n" + body)


def serve(listener: socket.socket) -> None:
    while True:
        try:
            answer(listener.accept()[0])
        except (OSError, IndexError):
            pass


server = socket.create_server(("127.0.0.1", 0))
print(server.getsockname()[1], flush=True)
threading.Thread(target=serve, args=[server], daemon=True).start()
sys.stdin.read()
