"""The process that does one piece of work for the server."""

import subprocess
import sys

PROGRAM = """
import os, stat, time
from trueplumb.web.worker import _Server
server = _Server()
server.watch_for_its_end()
server.tell(piped=stat.S_ISFIFO(os.fstat(0).st_mode), cancelled=server.cancelled)
while not server.cancelled:
    time.sleep(0.01)
"""


def test_the_servers_pipe_is_not_standard_input_while_a_thread_reads_it():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", PROGRAM], **pipes) as worker:
        assert worker.stdout.readline() == b'{"piped": false, "cancelled": false}\n'
    assert worker.returncode == 0
