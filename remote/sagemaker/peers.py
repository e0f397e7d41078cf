"""Joins the hosts of a training job, where no driver can reach them.

It copies the notes of job.sh to all hosts, and carries a relay's lines to their host's inbox. It
listens only to the job's own hosts, and ends soon after the file `stop` appears.
"""

import json
import os
import re
import socket
import sys
import threading
import time

PORT = 49999
state, trial_folder, relays, *hosts = sys.argv[1:]
notes = os.path.join(state, "notes")
known = {""}


def receive(server: socket.socket) -> None:
    addresses = {socket.gethostbyname(host) for host in hosts} | {"127.0.0.1"}
    while True:
        connection, (address, _) = server.accept()
        connection.settimeout(10)
        with connection:
            try:
                if address not in addresses:
                    continue
                note, text = json.loads(connection.makefile().readline())
                known.add(note)
                path = os.path.join(notes, note) if note else os.path.join(trial_folder, "inbox")
                with open(os.path.join(trial_folder, ".new") if text else path, "w") as file:
                    file.write(text)
                if text:
                    os.rename(file.name, path)
                connection.sendall(b".")
            except (OSError, ValueError):
                continue


def send(host: str, note: str, text: str) -> None:
    while True:
        try:
            with socket.create_connection((host, PORT), 10) as connection:
                connection.sendall(json.dumps([note, text]).encode() + b"\n")
                if connection.recv(1):
                    return
        except OSError:
            pass
        time.sleep(0.3)


def main() -> None:
    server = socket.socket()
    server.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    server.bind(("", PORT))
    server.listen(1024)
    threading.Thread(target=receive, args=(server,), daemon=True).start()
    paths = [os.path.join(state, name + ".err") for name in relays.split()]
    offsets = dict.fromkeys(paths, 0)
    senders = []
    is_last = False
    while not is_last:
        time.sleep(0.1)
        is_last = os.path.exists(os.path.join(state, "stop"))
        new = set(os.listdir(notes)) - known
        known.update(new)
        messages = [(host, note, "") for note in new for host in hosts]
        for path in filter(os.path.exists, paths):
            with open(path, "rb") as file:
                file.seek(offsets[path])
                lines = file.read().rpartition(b"\n")[0]
            offsets[path] += len(lines)
            for rank, text in re.findall(r"(?m)^sweep-relay (\d+) (.*)", lines.decode("latin1")):
                messages += [(host, "", text + "\n") for host in hosts[int(rank) :][:1]]
        for message in messages:
            senders.append(threading.Thread(target=send, args=message, daemon=True))
            senders[-1].start()
    deadline = time.monotonic() + 3
    for sender in senders:
        sender.join(max(0.0, deadline - time.monotonic()))


main()
