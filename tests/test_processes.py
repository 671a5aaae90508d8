import os
import signal
import time

from bisam.core.processes import CONTEXT


def test_ctrl_c_never_reaches_a_child_even_while_it_starts():
    child = CONTEXT.Process(target=time.sleep, args=[0.1])
    child.start()
    while child.is_alive():
        os.kill(child.pid, signal.SIGINT)
        time.sleep(0.005)
    assert child.exitcode == 0
