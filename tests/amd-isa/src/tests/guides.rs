//! The worked examples and the tables of special cases in AMD's instruction set guides. A comment
//! names the guide and the section that each test's values are from.

use std::array::from_fn;

use super::{run, wave};

const UNTOUCHED: u32 = 0xdead;

/// The result of a one-lane instruction on constants.
fn result(name: &str, sources: &str) -> u32 {
    let (mut wave, is_scalar) = (wave(32, 1), name.starts_with("s_"));
    wave.row_mut(0)[0] = 0;
    run(&mut wave, &format!("{name} {}, {sources}", if is_scalar { "s0" } else { "v0" }));
    if is_scalar { wave.scalars[0] } else { wave.row(0)[0] }
}

/// Checks lines of the form `name sources=result ...`, and gives the number of examples.
fn check(table: &str) -> usize {
    let mut count = 0;
    for line in table.lines().filter(|line| !line.starts_with('#')) {
        let mut words = line.split_whitespace();
        let name = words.next().unwrap();
        for (sources, expected) in words.map(|example| example.split_once('=').unwrap()) {
            let expected = expected
                .strip_prefix("0x")
                .map_or(expected.parse(), |hex| u32::from_str_radix(hex, 16));
            let found = result(name, sources);
            assert_eq!(Ok(found), expected, "{name} {sources} gives {found:#x}");
            count += 1;
        }
    }
    count
}

#[test]
fn functional_examples() {
    assert_eq!(check(include_str!("examples.txt")), 161);
}

/// The notes and pseudo-code of each instruction in the RDNA 4 guide, and for `v_min_f32` and
/// `v_max_f32` in the CDNA 3 guide. 0x7fc00001 is a quiet NaN, and 0x7f800001 a signalling one.
#[test]
fn special_cases() {
    check(
        "v_min_f32 0,0x80000000=0x80000000 0x80000000,0=0x80000000 0x7fc00001,1.0=0x3f800000 1.0,0x7f800001=0x7fc00001
        v_max_f32 0,0x80000000=0 0x80000000,0=0 1.0,0x7fc00001=0x3f800000 0x7f800001,1.0=0x7fc00001
        v_min_num_f32 0x7f800001,1.0=0x3f800000 0x7f800001,0x7fc00002=0x7fc00001 0,0x80000000=0x80000000
        v_minimum_f32 1.0,0x7fc00001=0x7fc00001 0x7f800001,1.0=0x7fc00001 0,0x80000000=0x80000000
        v_fract_f32 0x80000001=0x3f7fffff
        v_frexp_mant_f32 0xff800000=0xff800000 4.0=0x3f000000
        v_frexp_exp_i32_f32 0x7f800000=0 0x7fc00000=0 4.0=3
        v_cvt_i32_f32 0x7fc00000=0 0x7f800000=0x7fffffff 0xff800000=0x80000000
        v_cvt_u32_f32 0x7fc00000=0 0x7f800000=0xffffffff -4.0=0
        v_div_fixup_f32 1.0,0,0=0xffc00000 1.0,0x7f800000,0x7f800000=0xffc00000 1.0,0,-2.0=0xff800000
        v_div_fixup_f32 1.0,0xff800000,2.0=0x80000000 1.0,0x7f800002,0x7f800001=0x7fc00001
        v_perm_b32 0x87060504,0x03028100,0x07040300=0x87040300 0x87060504,0x03028100,0x0b0a0908=0xff0000ff
        v_perm_b32 1,1,0xff0d0c00=0xffff0001",
    );
}

/// CDNA 4, `V_BITOP3_B32`: the table of equivalent instructions.
#[test]
fn truth_tables() {
    let (a, b, c) = (0x1234_5678u32, 0x0ff0_a5a5u32, 0x3c3c_9966u32);
    let with_two =
        [(0x40, a & b), (0x54, a | b), (0x14, a ^ b), (0x41, !(a ^ b))].map(|row| (0, row));
    let with_three = [(0xea, a & b | c), (0xfe, a | b | c), (0x96, a ^ b ^ c)].map(|row| (c, row));
    for (c, (table, expected)) in with_two.into_iter().chain(with_three) {
        assert_eq!(
            result("v_bitop3_b32", &format!("{a:#x}, {b:#x}, {c:#x} bitop3:{table:#x}")),
            expected
        );
    }
}

/// `v0` after an instruction, where `v1` holds each lane's number plus one.
fn moved(lanes: usize, exec: u64, text: &str) -> [u32; 64] {
    let mut wave = wave(lanes, exec);
    (*wave.row_mut(0), *wave.row_mut(1)) = ([UNTOUCHED; 64], from_fn(|lane| lane as u32 + 1));
    wave.row_mut(2)[..4].copy_from_slice(&[0, 0, 12, 4]);
    run(&mut wave, text);
    *wave.row(0)
}

/// RDNA 4, `DS_PERMUTE_B32` and `DS_BPERMUTE_B32`: the examples with four lanes.
#[test]
fn permutes() {
    let [a, b, c, d] = [1, 2, 3, 4];
    assert_eq!(moved(32, 0xf, "ds_permute_b32 v0, v2, v1")[..4], [b, d, 0, c]);
    assert_eq!(moved(32, 0xa, "ds_permute_b32 v0, v2, v1")[..4], [UNTOUCHED, d, UNTOUCHED, 0]);
    assert_eq!(moved(32, 0xf, "ds_bpermute_b32 v0, v2, v1")[..4], [a, a, d, b]);
    assert_eq!(moved(32, 0xa, "ds_bpermute_b32 v0, v2, v1")[..4], [UNTOUCHED, 0, UNTOUCHED, b]);
}

/// RDNA 4, `V_PERMLANE16_B32` and `V_PERMLANEX16_B32`: a rotation within each row, and of the wave.
#[test]
fn row_permutes() {
    let operands = "v0, v1, 0x87654321, 0x0fedcba9";
    let rows = moved(32, u64::MAX, &format!("v_permlane16_b32 {operands}"));
    assert!(rows[..32].iter().copied().eq((2..=16).chain([1]).chain(18..=32).chain([17])));
    let whole = format!(
        "v_permlane16_b32 {operands} op_sel:[1,0]
        s_mov_b32 exec_lo, 0x80008000
        v_permlanex16_b32 {operands} op_sel:[1,0]"
    );
    assert!(moved(32, 0x7fff_7fff, &whole)[..32].iter().copied().eq((2..=32).chain([1])));
    // Without the first bit of `op_sel`, lane 14 cannot read the inactive lane 15.
    assert_eq!(moved(32, 0x7fff_7fff, &format!("v_permlane16_b32 {operands}"))[14], UNTOUCHED);
}

/// RDNA 4, `DS_SWIZZLE_B32`: the named patterns.
#[test]
fn swizzles() {
    let swizzled =
        |offset: u32| moved(32, u64::MAX, &format!("ds_swizzle_b32 v0, v1 offset:{offset}"));
    assert!(
        swizzled(0x10 << 10 | 0x1f)[..32].iter().copied().eq((17..=32).chain(1..=16)),
        "SWAPX16"
    );
    assert!(swizzled(0x1f << 10 | 0x1f)[..32].iter().copied().eq((1..=32).rev()), "REVERSEX32");
    assert_eq!(swizzled(2 << 5 | 0x1c)[..8], [3, 3, 3, 3, 7, 7, 7, 7], "BCASTX4");
    assert_eq!([swizzled(0x8001)[0], swizzled(0x8001)[4]], [2, 6], "groups of four");
}

/// RDNA 4, `V_MBCNT_HI_U32_B32`: the sequence that gives each lane its number.
#[test]
fn lane_numbers() {
    let numbers =
        moved(64, u64::MAX, "v_mbcnt_lo_u32_b32 v0, -1, 0\nv_mbcnt_hi_u32_b32 v0, -1, v0");
    assert!(numbers.into_iter().eq(0..64));
}

/// CDNA 3, the table of DPP controls; RDNA 4, the table of `BC` and `FI`.
#[test]
fn dpp() {
    const KEPT: u32 = UNTOUCHED;
    let at = |exec, control, lanes: [usize; 4]| {
        let row = moved(64, exec, &format!("v_mov_b32_dpp v0, v1 {control}"));
        lanes.map(|lane| row[lane])
    };
    let all = u64::MAX;
    assert_eq!(at(all, "quad_perm:[3,0,0,1]", [4, 5, 6, 7]), [8, 5, 5, 6]);
    assert_eq!(at(all, "row_shl:3", [0, 12, 13, 16]), [4, 16, KEPT, 20]);
    assert_eq!(at(all, "row_shr:3", [2, 3, 18, 19]), [KEPT, 1, KEPT, 17]);
    assert_eq!(at(all, "row_shr:3 bound_ctrl:1", [2, 3, 18, 19]), [0, 1, 0, 17]);
    assert_eq!(at(all, "row_ror:3", [0, 3, 16, 19]), [14, 1, 30, 17]);
    assert_eq!(at(all, "wave_shl:1", [0, 15, 62, 63]), [2, 17, 64, KEPT]);
    assert_eq!(at(all, "wave_ror:1", [0, 1, 16, 63]), [64, 1, 16, 63]);
    assert_eq!(at(all, "row_mirror", [0, 15, 16, 20]), [16, 1, 32, 28]);
    assert_eq!(at(all, "row_half_mirror", [0, 7, 8, 20]), [8, 1, 16, 20]);
    assert_eq!(at(all, "row_bcast:15", [0, 16, 40, 63]), [KEPT, 16, 32, 48]);
    assert_eq!(at(all, "row_bcast:31", [0, 31, 32, 63]), [KEPT, KEPT, 32, 32]);
    assert_eq!(
        at(all, "row_mirror row_mask:0x1 bank_mask:0x2", [3, 4, 8, 20]),
        [KEPT, 12, KEPT, KEPT]
    );
    assert_eq!(at(0b0111, "row_shl:1", [0, 1, 2, 3]), [2, 3, KEPT, KEPT]);
    assert_eq!(at(0b0111, "row_shl:1 bound_ctrl:1", [0, 1, 2, 3]), [2, 3, 0, KEPT]);
    assert_eq!(at(0b0111, "row_shl:1 fi:1", [0, 1, 2, 3]), [2, 3, 4, KEPT]);
}
