//! The AMD path: hipRTC's machine code, and the HIP back end on the emulated card.

mod card;
mod compilers;
mod failures;
mod first_run;
mod machine_code;
mod machines;
mod old_compiler;

use rocarray::prelude::*;

#[roc_kernel]
fn saxpy(a: f32, x: &[f32], y: &mut [f32]) {
    let i = global_id().x;
    y[i] += a * x[i];
}

/// Launches `saxpy` on the current device, and checks its result.
fn check_saxpy() -> rocarray::Result<()> {
    let host: Vec<f32> = (0..1003).map(|i| i as f32).collect();
    let (x, mut y) = (RocArray::from_slice(&host)?, RocArray::from_slice(&host)?);
    saxpy(2.0, &x, &mut y).launch(host.len())?;
    assert_eq!(y.to_vec()?, host.iter().map(|x| 3.0 * x).collect::<Vec<_>>());
    Ok(())
}

/// The HIP library that rocarray uses.
fn hip() -> hip_sys::hip::Hip {
    let files = rocarray::system::Vendor::Amd.libraries();
    let file = files.iter().find(|file| file.name == "HIP").unwrap();
    // SAFETY: the file is the HIP runtime.
    unsafe { hip_sys::hip::Hip::load(hip_sys::Library::open(&file.path).unwrap()) }.unwrap()
}
