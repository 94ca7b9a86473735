"""Several hosts on this machine: network namespaces, each with a veth pair to a switch.

The switch is a process, so that it can delay and drop frames on a kernel without netem. Nothing
leads from these namespaces to any other network.
"""

import collections
import contextlib
import itertools
import json
import os
import select
import socket
import subprocess
import sys
import time

ALL_PROTOCOLS = 3
SOL_PACKET, PACKET_VNET_HDR, SO_RCVBUFFORCE = 263, 15, 33
OFFLOAD_HEADER_BYTES = 10  # with it, frames pass unsegmented and without their checksums


def address(host):
    return f"10.0.0.{host + 1}"


def hardware_address(host):
    return bytes([2, 0, 0, 0, 0, host + 1])


def on(prefix, host):
    """What runs a command on a host, or on the switch."""
    return ["ip", "netns", "exec", f"{prefix}-{host}"]


@contextlib.contextmanager
def namespaces(count):
    """Yields the prefix of their names."""
    prefix = f"fenchel{os.getpid()}"

    def ip(words):
        subprocess.run(["ip", *words.split()], check=True)

    with contextlib.ExitStack() as stack:
        for host in ["switch", *range(count)]:
            ip(f"netns add {prefix}-{host}")
            stack.callback(ip, f"netns delete {prefix}-{host}")
        for host in range(count):
            own, switch = f"{prefix}-{host}", f"{prefix}-switch"
            ip(f"-n {switch} link add port{host} up type veth peer name eth0 netns {own}")
            ip(f"-n {own} link set eth0 address {hardware_address(host).hex(':')} up")
            ip(f"-n {own} address add {address(host)}/24 dev eth0")
            ip(f"-n {own} link set lo up")
        yield prefix


@contextlib.contextmanager
def switch(prefix, count):
    """Yields a function that sets the delay in each direction, and the pairs that are cut apart."""
    command = [*on(prefix, "switch"), sys.executable, __file__, str(count)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:

        def configure(delay, cuts=()):
            process.stdin.write(json.dumps([delay, list(cuts)]).encode() + b"\n")
            process.stdin.flush()
            process.stdout.readline()

        yield configure


def open_port(host):
    port = socket.socket(socket.AF_PACKET, socket.SOCK_RAW)
    port.setsockopt(SOL_PACKET, PACKET_VNET_HDR, 1)
    port.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, 1 << 26)
    port.bind((f"port{host}", ALL_PROTOCOLS))
    return port


def forward(count):
    """Runs until its input is closed."""
    ports = [open_port(host) for host in range(count)]
    owners = {hardware_address(host): [host] for host in range(count)}
    delay, cuts, in_flight = 0, set(), collections.deque()
    while True:
        while in_flight and in_flight[0][0] <= time.monotonic():
            _, target, frame = in_flight.popleft()
            ports[target].send(frame)
        timeout = max(0, in_flight[0][0] - time.monotonic()) if in_flight else None
        for ready in select.select([sys.stdin, *ports], [], [], timeout)[0]:
            if ready is sys.stdin:
                if not (line := sys.stdin.readline()):
                    return
                delay, pairs = json.loads(line)
                cuts = set(itertools.chain.from_iterable(map(itertools.permutations, pairs)))
                print(flush=True)
                continue
            source, frame = ports.index(ready), ready.recv(1 << 17)
            destination = frame[OFFLOAD_HEADER_BYTES : OFFLOAD_HEADER_BYTES + 6]
            for target in owners.get(destination, range(count)):
                if target != source and (source, target) not in cuts:
                    in_flight.append((time.monotonic() + delay, target, frame))


if __name__ == "__main__":
    forward(int(sys.argv[1]))
