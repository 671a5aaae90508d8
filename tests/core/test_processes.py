import os
import signal
import time

from helpers import ROOT, python_path_with_tests

from bisam.core.processes import CONTEXT


def test_ctrl_c_never_reaches_a_child_even_while_it_starts():
    child = CONTEXT.Process(target=time.sleep, args=[0.1])
    child.start()
    while child.is_alive():
        os.kill(child.pid, signal.SIGINT)
        time.sleep(0.005)
    assert child.exitcode == 0


def test_the_tested_commands_keep_the_python_path(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", "another_checkout")
    assert python_path_with_tests().split(os.pathsep) == [str(ROOT / "tests/support"), "another_checkout"]
