"""The programs of household.sh's machines. usage: traffic.py internet|ask|flood|steady [ARGUMENT...]"""

import socket
import socketserver
import struct
import sys
import threading
import time

FAR = ["203.0.113.7", "10.99.0.20", "2001:db8::7"]
PORT = 7000
QUERY = b"\x12\x34\x01\x00\x00\x01\x00\x00\x00\x00\x00\x00\x03far\x04test\x00\x00\x01\x00\x01"


def family_of(host):
    return socket.AF_INET6 if ":" in host else socket.AF_INET


class Streams(socketserver.ThreadingTCPServer):
    address_family = socket.AF_INET6
    daemon_threads = True
    request_queue_size = 1024

    def handle_error(self, *_):
        pass


class Caller(socketserver.BaseRequestHandler):
    """Answers every message with its sender's address."""

    def handle(self):
        while self.request.recv(4096):
            self.request.sendall(self.client_address[0].removeprefix("::ffff:").encode() + b"\n")


def internet():
    threading.Thread(target=Streams(("::", PORT), Caller).serve_forever).start()
    datagrams = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    datagrams.bind((FAR[0], PORT))
    print("ready", flush=True)
    while True:
        sender = datagrams.recvfrom(4096)[1]
        datagrams.sendto(sender[0].encode(), sender)


def ask(kind, host=FAR[0]):
    """Prints the source address that the internet saw, the result of a DNS query, or 'nothing'."""
    with socket.socket(family_of(host), socket.SOCK_STREAM if "tcp" in kind else socket.SOCK_DGRAM) as own:
        own.settimeout(2)
        try:
            own.connect((host, 53 if "dns" in kind else PORT))
            own.send(struct.pack(">H", len(QUERY)) + QUERY if kind == "dns-tcp" else QUERY)
            answer = own.recv(4096)
        except OSError:
            answer = b""
    print("nothing" if not answer else socket.inet_ntoa(answer[-4:]) if "dns" in kind else answer.decode().strip())


def flood():
    """Sends continuously and ignores errors: on old and new connections, as datagrams and as DNS queries."""
    targets = [(host, PORT) for host in FAR] + [(host, 53) for host in (FAR[0], "192.168.1.1", "fd01::1")]
    datagrams = [(socket.socket(family_of(target[0]), socket.SOCK_DGRAM), target) for target in targets]
    streams = [socket.create_connection((host, PORT)) for host in FAR]
    for own in streams + [own for own, _ in datagrams]:
        own.setblocking(False)
    print("ready", flush=True)
    for turn in range(10**9):
        for own, target in datagrams:
            if target[1] == PORT or turn % 10 == 0:
                attempt(own.sendto, QUERY, target)
        if turn % 10 == 0:
            host = FAR[turn // 10 % len(FAR)]
            streams.append(socket.socket(family_of(host)))
            streams[-1].setblocking(False)
            streams[-1].connect_ex((host, PORT))
            if len(streams) > 12:
                streams.pop(len(FAR)).close()
        for own in streams:
            attempt(own.send, b"x")
            attempt(own.recv, 4096)
        time.sleep(0.005)


def attempt(action, *arguments):
    try:
        action(*arguments)
    except OSError:
        pass


def steady():
    """Exits when either of its two connections fails, or a new one does."""
    hosts = [FAR[0], FAR[2]]
    streams = [socket.create_connection((host, PORT), timeout=30) for host in hosts]
    print("ready", flush=True)
    while True:
        for own, host in zip(streams, hosts):
            own.sendall(b"x")
            assert own.recv(4096)
            socket.create_connection((host, PORT), timeout=30).close()
        time.sleep(0.05)


{"internet": internet, "ask": ask, "flood": flood, "steady": steady}[sys.argv[1]](*sys.argv[2:])
