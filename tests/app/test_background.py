import subprocess
import sys

CLOSE_A_TAB_IN_MID_WORK = """
import os, threading
import solara, solara.server.starlette
from solara.server import kernel_context, patch
from tipwatch.visualization.app.background import use_background

patch.patch()
made, closed, finished = threading.Event(), threading.Event(), threading.Event()

def work():
    thread = threading.Thread(target=finished.set)
    made.set()
    closed.wait()
    thread.start()

@solara.component
def Page():
    use_background(work, [])
    return solara.Text("")

tab = kernel_context.create_dummy_context()
with tab:
    solara.render(Page(), handle_error=False)
made.wait(120)
tab.close()
closed.set()
os._exit(0 if finished.wait(120) else 1)
"""


def test_closing_a_tab_in_mid_work_does_not_hang_the_servers_threads():
    done = subprocess.run([sys.executable, "-c", CLOSE_A_TAB_IN_MID_WORK], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
