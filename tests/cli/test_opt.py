import pytest

SME = "--arm-sme-vector-legalization --convert-vector-to-arm-sme --arm-sme-outer-product-fusion"


def test_passes_run_in_the_order_given(cli):
    assert b"smopa_4way" in cli(f"opt {SME} kernel.mlir").out
    assert b"smopa_4way" not in cli(f"opt kernel.mlir {' '.join(SME.split()[::-1])}").out


@pytest.mark.parametrize(
    ("flag", "marked"),
    [
        ("--enable-arm-streaming=za-mode=new-za", True),
        ("-enable-arm-streaming={za-mode=new-za}", True),
        ("--enable-arm-streaming", False),
    ],
)
def test_options_are_spelled_as_for_mlir_opt(cli, flag, marked):
    status, out, _ = cli(f"opt {flag} kernel.mlir")
    assert status == 0 and b"arm_streaming" in out and (b"arm_new_za" in out) == marked


@pytest.mark.parametrize(
    ("option", "charted"),
    [("", False), ("dump-tile-live-ranges=false", False), ("dump-tile-live-ranges", True)],
)
def test_live_ranges_go_to_stderr(cli, option, charted):
    _, out, err = cli(f"opt kernel.mlir {SME} --test-arm-sme-tile-allocation={option}")
    assert b"tile_id = 3" in out and ("Coalesced Live Ranges" in err) == charted


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        ("--convert-vector-to-llvm=enable-amx", 2, "has no option 'enable-amx'"),
        ("--convert-vector-to-llvm=enable-arm-sve=maybe", 2, "is true or false"),
        ("--convert-arm-sme-to-scf=x", 2, "it has none"),
        ("--canonicalize", 2, "unrecognized arguments"),
        ("--enable-arm-streaming=za-mode=old", 1, "za-mode is one of"),
        (f"{SME} --convert-arm-sme-to-llvm", 1, "first run --convert-arm-sme-to-scf"),
    ],
)
def test_bad_requests_are_explained(cli, flags, status, message):
    answer = cli(f"opt kernel.mlir {flags}")
    assert (answer.status, answer.out) == (status, b"") and message in answer.err
