//! Instructions that must be in hipRTC's output.

use std::sync::Arc;
use std::{fs, io};

use rocarray::prelude::*;
use rocarray::source::Program;
use rocarray::system::Vendor;
use rocarray::{CodeObject, Result, Target};
use rocarray_tests::{Child, TempDir, found, require};

use crate::saxpy;

const TARGETS: [&str; 9] =
    ["gfx900", "gfx906", "gfx908", "gfx90a", "gfx942", "gfx1030", "gfx1100", "gfx1151", "gfx1201"];

const WIDE_LOADS: &[&str] = &["global_load_dwordx4", "global_load_b128"];

/// Gives `check` the instructions that `compile` makes for each target that this ROCm knows.
fn for_each_target(
    compile: impl Fn(&Target) -> Result<Arc<CodeObject>>,
    check: impl Fn(&str, &[String]),
) {
    require!("hiprtc");
    let known = Vendor::Amd.architectures().unwrap();
    for name in TARGETS.into_iter().filter(|name| found("rocm6", known.iter().any(|k| k == name))) {
        let code = compile(&Target::new(name).unwrap()).unwrap();
        let listing = code.disassemble(&code.kernels().unwrap()[0].name).unwrap();
        check(name, &listing.instructions.into_iter().map(|i| i.text).collect::<Vec<_>>());
    }
}

fn count(instructions: &[String], any_of: &[&str]) -> usize {
    instructions.iter().filter(|text| any_of.iter().any(|part| text.contains(part))).count()
}

fn zeros<T: Element>(len: usize) -> Result<RocArray<T>> {
    Device::cpu().scope(|| RocArray::zeros(len))
}

#[test]
fn saxpy_moves_sixteen_bytes_at_a_time() {
    let n = 1 << 20;
    let compile = |target: &Target| saxpy(2.0, &zeros(n)?, &mut zeros(n)?).compile(n, target);
    for_each_target(compile, |target, code| {
        let loads = count(code, WIDE_LOADS);
        let stores = count(code, &["global_store_dwordx4", "global_store_b128"]);
        assert!(loads >= 2 && stores >= 1, "{target}: {code:#?}");
    });
}

#[test]
fn array_expressions_move_sixteen_bytes_at_a_time() {
    require!("gpu", "hiprtc");
    let child = Child::of(|| {
        let x = RocArray::<f32>::zeros(1 << 16).unwrap();
        (&x * &x + 1.0).eval().unwrap().sum().unwrap();
    });
    let (Some(child), folder) = (child, TempDir::new()) else { return };
    child.env("ROCARRAY_DUMP_DIR", folder.path()).passes();
    let read = |entry: io::Result<fs::DirEntry>| fs::read_to_string(entry.unwrap().path()).unwrap();
    let sources: Vec<_> = fs::read_dir(folder.path()).unwrap().map(read).collect();
    assert_eq!(sources.len(), 2);
    for source in sources {
        let program = Program::new("dumped.hip", source);
        let compile = |target: &Target| {
            program.clone().define("ROC_WAVE_SIZE", target.wave_size()).compile(target)
        };
        for_each_target(compile, |target, code| {
            assert!(count(code, WIDE_LOADS) > 0, "{target}: {code:#?}")
        });
    }
}

/// Its only stores are those of one fault record, and of the flag that announces it.
#[roc_kernel]
fn refuse(x: &[u32]) {
    if let Some(&value) = x.get(global_id().x) {
        assert!(value != 0, "{}", value + 1);
    }
}

/// The sequences are those of the memory model in LLVM's guide to the AMDGPU back end.
#[test]
fn a_fault_record_is_released_at_system_scope() {
    let compile = |target: &Target| refuse(&zeros(64)?).compile(64, target);
    for_each_target(compile, |target, code| {
        let (write_back, wait, scope) = match target {
            "gfx900" | "gfx906" | "gfx908" => (None, "s_waitcnt vmcnt(0)", ""),
            "gfx90a" => (Some("buffer_wbl2"), "s_waitcnt vmcnt(0)", ""),
            "gfx942" => (Some("buffer_wbl2 sc0 sc1"), "s_waitcnt vmcnt(0)", "sc0 sc1"),
            "gfx1201" => (None, "s_wait_storecnt 0x0", "scope:SCOPE_SYS"),
            _ => (None, "s_waitcnt_vscnt null, 0x0", ""),
        };
        let stores: Vec<_> = (0..code.len()).filter(|&i| code[i].contains("_store_")).collect();
        let [.., record, flag] = stores[..] else { panic!("{target}: {code:#?}") };
        assert!(stores.iter().all(|&i| code[i].ends_with(scope)), "{target}: {code:#?}");
        for needed in write_back.into_iter().chain([wait]) {
            assert!(
                count(&code[record..flag], &[needed]) > 0,
                "{target} lacks {needed}: {code:#?}"
            );
        }
    });
}

#[roc_kernel]
fn total(x: &mut [f32]) {
    x[global_id().x] = wave_sum(x[global_id().x]);
}

#[test]
fn a_wave_sum_uses_dpp() {
    let compile =
        |target: &Target| total(&mut zeros(256)?).compile(Grid::groups(1).of(256), target);
    for_each_target(compile, |target, code| {
        assert!(count(code, &["_dpp"]) >= 4, "{target}: {code:#?}");
    });
}
