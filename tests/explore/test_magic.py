import numpy as np
import pytest
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output
from traitlets.config import Config

from tilesat import TilesatError

DOUBLE = """func.func @double(%x: vector<4xi32>) -> vector<4xi32> {
  %y = arith.addi %x, %x : vector<4xi32>
  return %y : vector<4xi32>
}"""


@pytest.fixture
def shell(tmp_path):
    config = Config(HistoryManager=Config(enabled=False))
    shell = InteractiveShell.instance(ipython_dir=str(tmp_path), config=config)
    shell.run_line_magic("load_ext", "tilesat")
    yield shell
    shell.restore_sys_module_state()
    InteractiveShell.clear_instance()


def test_a_cell_defines_a_kernel_or_an_exploration(shell):
    shell.run_cell_magic("tilesat", "", DOUBLE)
    shell.run_cell_magic("tilesat", "e --target neon --fp fast", DOUBLE)
    for name in "double", "e":
        assert shell.user_ns[name](np.int32([1, 2, 3, 4])).tolist() == [2, 4, 6, 8]
    assert "@double for neon, fp fast" in str(shell.user_ns["e"])


@pytest.mark.parametrize(
    ("line", "message"),
    [("--fp fast", "need a --target"), ("--target x", "no target 'x'"), ("--what", "usage: %%tilesat")],
)
def test_bad_options_are_refused(shell, line, message):
    with pytest.raises(TilesatError, match=message):
        shell.run_cell_magic("tilesat", line, DOUBLE)


def test_an_error_names_the_cells_line_and_has_no_traceback(shell):
    with capture_output() as captured:
        shell.run_cell("%%tilesat\n" + DOUBLE.replace("%x, %x", "%x, %z"))
    assert captured.stdout.startswith("<cell>:3:") and "Traceback" not in captured.stdout


def test_a_terminal_gets_text_and_a_notebook_gets_pictures(shell, explored):
    answer = explored("sme_f32_2x2").live_ranges()
    shell.display_formatter.active_types = ["text/plain"]
    with capture_output() as captured:
        answer._ipython_display_()
    assert captured.stdout == f"{answer}\n"
    shell.display_formatter.active_types = ["text/plain", "text/html", "image/png"]
    with capture_output() as captured:
        answer._ipython_display_()
    assert [sorted(x.data) for x in captured.outputs] == [
        ["text/html", "text/plain"],
        ["image/png", "text/plain"],
    ]
