"""Mounts a FUSE file system that takes every request and answers none, so that not even SIGKILL ends a caller.

usage: hung_mount.py FOLDER     as root, in a mount namespace of its own. Ending it lets the callers go.
"""

import ctypes
import os
import struct
import sys

BUFFER_BYTES = 1 << 20
PROTOCOL = (7, 31)

device = os.open("/dev/fuse", os.O_RDWR)
options = f"fd={device},rootmode=40000,user_id=0,group_id=0,allow_other"
if ctypes.CDLL(None, use_errno=True).mount(b"hung", os.fsencode(sys.argv[1]), b"fuse", 0, options.encode()) != 0:
    sys.exit(f"cannot mount: {os.strerror(ctypes.get_errno())}")
(request,) = struct.unpack_from("=Q", os.read(device, BUFFER_BYTES), 8)
greeting = struct.pack("=II56x", *PROTOCOL)
os.write(device, struct.pack("=IiQ", 16 + len(greeting), 0, request) + greeting)
print("mounted", flush=True)
while True:
    os.read(device, BUFFER_BYTES)
