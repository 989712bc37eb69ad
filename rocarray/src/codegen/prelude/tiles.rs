//! The C++ that follows the prelude in a kernel with tiles.

use crate::base::element::Scalar;
use crate::ir::{Op, Program, TileOp};

pub(in crate::codegen) fn source(program: &Program, group_size: u32) -> String {
    let multiplies_halves = |temp| match program.op(temp) {
        Op::Tile(TileOp::StartProduct, _, operands) => {
            matches!(program.target(operands[3]).scalar(), Some(Scalar::F16 | Scalar::Bf16))
        }
        _ => false,
    };
    let by_warp_groups = group_size.is_multiple_of(128) && program.all().any(multiplies_halves);
    [
        format!("#define ROC_GROUP_SIZE {group_size}\n").as_str(),
        include_str!("tiles/layout.h"),
        &if by_warp_groups { warp_group_instructions() } else { String::new() },
        include_str!("tiles/copies.h"),
        include_str!("tiles/runs.h"),
        include_str!("tiles/cores.h"),
        include_str!("tiles/products.h"),
    ]
    .concat()
}

/// `Wgmma<N>::start` for each width. An `asm` statement must name every sum, so they are written out.
fn warp_group_instructions() -> String {
    let mut text = String::from(
        "#ifdef __CUDA_ARCH_FEAT_SM90_ALL\n#define ROC_WARP_GROUPS\n\
         namespace roc {\nnamespace tile {\ntemplate <u32 N> struct Wgmma;\n",
    );
    for width in [16, 32, 64, 128, 256] {
        let count = width / 2;
        let numbers = |from: usize, len: usize| {
            (from..from + len).map(|n| format!("%{n}")).collect::<Vec<_>>().join(", ")
        };
        let sum =
            |n: usize| format!("\"+f\"({}[{}])", ["top", "bottom"][n / 2 % 2], n / 4 * 2 + n % 2);
        let sums = (0..count).map(sum).collect::<Vec<_>>().join(", ");
        let in_shared =
            ("u64", numbers(count, 2), numbers(count + 2, 2), "\"l\"(a)", "\"n\"(int(A)), ");
        let in_registers = (
            "Plain<u32, 4>",
            format!("{{{}}}, %{}", numbers(count, 4), count + 4),
            numbers(count + 5, 1),
            "\"r\"(a.v[0]), \"r\"(a.v[1]), \"r\"(a.v[2]), \"r\"(a.v[3])",
            "",
        );
        text += &format!("#define ROC_WGMMA_{width}(T) \\\n");
        for (left, matrices, transposes, a, transposes_a) in [in_shared, in_registers] {
            text += &format!(
                "    template <bool A, bool B> static ROC_FN void start(T, f32* top, f32* bottom, {left} a, u64 b) {{ \\\n        \
                 asm volatile(\"wgmma.mma_async.sync.aligned.m64n{width}k16.f32.\" #T \".\" #T \" {{{}}}, {matrices}, 1, 1, 1, {transposes};\" \\\n        \
                 : {sums} : {a}, \"l\"(b), {transposes_a}\"n\"(int(B)) : \"memory\"); }} \\\n",
                numbers(0, count),
            );
        }
        text += &format!(
            "\ntemplate <> struct Wgmma<{width}> {{ ROC_WGMMA_{width}(f16) ROC_WGMMA_{width}(bf16) }};\n"
        );
    }
    text + "}  // namespace tile\n}  // namespace roc\n#endif\n"
}
