//! Products of tiles become each target's matrix instructions, and stay in registers. No GPU is needed.

use rocarray::prelude::*;
use rocarray::system::Vendor;
use rocarray::tiles::{Entry, SharedTile, SumOf, Tile, pipeline};
use rocarray_tests::{found, has, require};

use crate::target;

#[roc_kernel]
fn product<T: Entry, S: SumOf<T>>(a: View<T, 2>, b: View<T, 2>, c: ViewMut<S, 2>) {
    let mut sums = Tile::<S, 128, 64>::splat(c[[0, 0]]);
    pipeline(
        shared::<[(SharedTile<T, 128, 16>, SharedTile<T, 16, 64>); 2]>(),
        a.shape()[1].div_ceil(16),
        |step, (left, right)| {
            left.load(a, [0, 16 * step]);
            right.load(b, [16 * step, 0]);
        },
        |_, (left, right)| sums.add_product(left, right),
    );
    sums.store(&mut c, [0, 0]);
}

#[track_caller]
fn uses<T: Entry, S: SumOf<T>>(name: &str, instruction: &str) {
    let cpu = Device::cpu();
    let (terms, mut sums) = cpu
        .scope(|| (RocArray::<T>::zeros([1, 1]).unwrap(), RocArray::<S>::zeros([1, 1]).unwrap()));
    let code =
        product(&terms, &terms, &mut sums).compile(Grid::groups(1).of(256), &target(name)).unwrap();
    let kernel = &code.kernels().unwrap()[0];
    let listing = code.disassemble(&kernel.name).unwrap();
    assert!(
        listing.instructions.iter().any(|own| own.text.contains(instruction)),
        "{name} lacks {instruction}"
    );
    assert_eq!(kernel.scratch_bytes, 0, "{name}, with {instruction}");
}

fn has_rocm6() -> bool {
    has("hiprtc")
        && found("rocm6", Vendor::Amd.architectures().unwrap().iter().any(|name| name == "gfx1201"))
}

#[test]
fn cdna_uses_mfma() {
    if !has_rocm6() {
        return;
    }
    uses::<f16, f32>("gfx90a", "v_mfma_f32_16x16x16f16");
    uses::<bf16, f32>("gfx90a", "v_mfma_f32_16x16x16bf16_1k");
    uses::<i8, i32>("gfx90a", "v_mfma_i32_16x16x16i8");
    uses::<f32, f32>("gfx90a", "v_mfma_f32_16x16x4f32");
    uses::<f64, f64>("gfx90a", "v_mfma_f64_16x16x4f64");
    uses::<f16, f32>("gfx942", "v_mfma_f32_16x16x16_f16");
    uses::<bf16, f32>("gfx942", "v_mfma_f32_16x16x16_bf16");
    uses::<i8, i32>("gfx942", "v_mfma_i32_16x16x32_i8");
    uses::<f32, f32>("gfx942", "v_mfma_f32_16x16x4_f32");
    uses::<f64, f64>("gfx942", "v_mfma_f64_16x16x4_f64");
}

#[test]
fn rdna_uses_wmma() {
    if !has_rocm6() {
        return;
    }
    for name in ["gfx1100", "gfx1201"] {
        uses::<f16, f32>(name, "v_wmma_f32_16x16x16_f16");
        uses::<bf16, f32>(name, "v_wmma_f32_16x16x16_bf16");
        uses::<i8, i32>(name, "v_wmma_i32_16x16x16_iu8");
    }
}

#[test]
fn nvidia_uses_mma_and_wgmma() {
    require!("nvrtc");
    uses::<f16, f32>("sm_75", "FFMA");
    uses::<f16, f32>("sm_80", "HMMA.16816.F32");
    uses::<bf16, f32>("sm_89", "HMMA.16816.F32.BF16");
    uses::<f64, f64>("sm_80", "DMMA");
    uses::<f16, f32>("sm_90", "HGMMA.64x64x16.F32");
    uses::<bf16, f32>("sm_90", "HGMMA.64x64x16.F32.BF16");
    uses::<i8, i32>("sm_90", "IMMA.16832");
    uses::<f32, f64>("sm_90", "DMMA");
    uses::<f16, f32>("sm_120", "HMMA.16816.F32");
}
