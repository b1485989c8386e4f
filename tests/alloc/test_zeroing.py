from tests.alloc.support import allocated, ops, program


def masks(body):
    module, _ = allocated(program(body))
    return [op.attrs["tile_mask"] for op in ops(module, "arm_sme.zero")]


def test_zeros_of_different_types_share_a_mask():
    body = """
    %a = arm_sme.zero : !h
    %b = arm_sme.zero : !s
    %c = arm_sme.zero : !d
    "test.use"(%a, %b, %c) : (!h, !s, !d) -> ()"""
    assert masks(body) == [0b01010101 | 0b00100010 | 0b00001000, 0, 0]


def test_remade_zeros_move_up_past_work_on_other_tiles():
    body = (
        "%z = arm_sme.zero : !s\n%a = mopa %z\n%b = mopa %z\n%c = mopa %z\nstore %a 0\nstore %b 1\nstore %c 2"
    )
    assert masks(body) == [0b01110111, 0, 0]


def test_a_zero_waits_for_the_last_use_of_its_tile():
    body = """
    %a = arm_sme.zero : !s
    %b = mopa %a
    arm_sme.store_tile_slice %b, %c0, %all, %out_f32[%c0, %c0] : !mem, vector<[4]xi1>, !s
    %c = arm_sme.zero : !s
    store %c 1"""
    assert masks(body) == [0b00010001, 0b00010001]


def test_a_q_tile_is_zeroed_by_rows_because_a_mask_would_clear_its_neighbour():
    assert masks('%a = arm_sme.zero : !q\n"test.use"(%a) : (!q) -> ()') == []
