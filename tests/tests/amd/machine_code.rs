//! Instructions that must be in hipRTC's output.

use std::sync::Arc;
use std::{fs, io};

use rocarray::prelude::*;
use rocarray::source::Program;
use rocarray::system::Vendor;
use rocarray::{Backend, CodeObject, ForeignCall, Result, Target};
use rocarray_tests::{Child, TempDir, found, require};

use crate::compilers::multiply_add_a_shuffle;
use crate::saxpy;

const TARGETS: [&str; 9] =
    ["gfx900", "gfx906", "gfx908", "gfx90a", "gfx942", "gfx1030", "gfx1100", "gfx1151", "gfx1201"];
/// These join the others where the compiler knows them, which it does from ROCm 7.
const NEWER_TARGETS: [&str; 1] = ["gfx950"];

const WIDE_LOADS: &[&str] = &["global_load_dwordx4", "global_load_b128"];

/// Gives `check` the instructions that `compile` makes for each target that this ROCm knows.
fn for_each_target(
    compile: impl Fn(&Target) -> Result<Arc<CodeObject>>,
    check: impl Fn(&str, &[String]),
) {
    require!("hiprtc");
    let known = Vendor::Amd.architectures().unwrap();
    let is_known = |name: &&str| known.iter().any(|known| known == name);
    let usual = TARGETS.into_iter().filter(|name| found("rocm6", is_known(name)));
    for name in usual.chain(NEWER_TARGETS.into_iter().filter(is_known)) {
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
        // A small array would get the kernel that serves all strides.
        let x = RocArray::<f32>::zeros(1 << 20).unwrap();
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
            "gfx942" | "gfx950" => (Some("buffer_wbl2 sc0 sc1"), "s_waitcnt vmcnt(0)", "sc0 sc1"),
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

/// Only moves may read other lanes: DPP on an instruction with 64-bit operands is illegal.
#[test]
fn a_shuffle_is_not_folded_into_its_user() {
    let grid = Grid::groups(1).of(64);
    let compile = |target: &Target| multiply_add_a_shuffle(&mut zeros(64)?).compile(grid, target);
    for_each_target(compile, |target, code| {
        let counts = ["_dpp", "v_mov_b32_dpp", ".long"].map(|part| count(code, &[part]));
        assert_eq!(counts, [2, 2, 0], "{target}: {code:#?}");
    });
}

#[roc_kernel]
fn accumulate(single: &mut [f32], double: &mut [f64], bits: &mut [u32]) {
    let i = global_id().x;
    atomic_add(&mut single[i / 2], 1.0);
    atomic_add(&mut double[i / 2], 1.0);
    atomic_max(&mut bits[i / 2], i as u32);
    atomic_or(&mut bits[i / 2 + 32], i as u32);
}

const ADD_F32: &str = "global_atomic_add_f32";
const ADD_F64: &str = "global_atomic_add_f64";

#[test]
fn float_atomics_are_single_instructions_at_device_scope() {
    let compile = |target: &Target| {
        accumulate(&mut zeros(32)?, &mut zeros(32)?, &mut zeros(64)?).compile(64, target)
    };
    for_each_target(compile, |target, code| {
        let expected = match target {
            "gfx90a" | "gfx942" | "gfx950" => [1, 1],
            "gfx908" | "gfx1100" | "gfx1151" | "gfx1201" => [1, 0],
            _ => [0, 0],
        };
        let found = [ADD_F32, ADD_F64].map(|name| count(code, &[name]));
        assert_eq!(found, expected, "{target}: {code:#?}");
        if target == "gfx1201" {
            let mut atomics = code.iter().filter(|text| text.starts_with("global_atomic"));
            assert!(atomics.all(|text| text.ends_with("scope:SCOPE_DEV")), "{code:#?}");
        }
    });
}

/// An array that rocarray takes for another library's.
fn foreign<T: Element>(len: usize) -> Result<RocArray<T>> {
    let mut owner = RocArray::<T>::zeros(len)?;
    synchronize()?;
    let start = ForeignCall::new("address").write(&mut owner);
    // SAFETY: the owner holds these elements, no work on them is left, and nothing else has it.
    unsafe { RocArray::from_raw_parts(&Device::current()?, start, len, owner) }
}

/// Another library's memory may be fine-grained, where most targets have only the atomics of PCIe.
#[test]
fn atomics_on_foreign_memory_work_where_it_is_fine_grained() {
    require!("gpu");
    if !found("hip", Device::current().unwrap().backend() == Backend::Hip) {
        return;
    }
    let compile = |target: &Target| {
        accumulate(&mut foreign(32)?, &mut foreign(32)?, &mut foreign(64)?).compile(64, target)
    };
    for_each_target(compile, |target, code| {
        let native = [ADD_F32, "_atomic_umax", "_atomic_max_u32", "_atomic_or"];
        let expected = if matches!(target, "gfx942" | "gfx950" | "gfx1201") { 3 } else { 0 };
        assert_eq!(count(code, &native), expected, "{target}: {code:#?}");
        assert!(expected > 0 || count(code, &[ADD_F64]) == 0, "{target}: {code:#?}");
    });
    let mut arrays = (foreign(32).unwrap(), foreign(32).unwrap(), foreign(64).unwrap());
    accumulate(&mut arrays.0, &mut arrays.1, &mut arrays.2).launch(64).unwrap();
    assert_eq!(arrays.0.to_vec().unwrap(), [2.0; 32]);
    assert_eq!(arrays.1.to_vec().unwrap(), [2.0; 32]);
    assert_eq!(arrays.2.to_vec().unwrap(), (0..64).map(|i| i % 32 * 2 + 1).collect::<Vec<_>>());
}

#[test]
fn the_prelude_is_refused_at_another_wave_size() {
    require!("hiprtc");
    let text = "#include \"rocarray.h\"\n__global__ void empty() {}";
    let program = Program::new("wide.hip", text).option("-mwavefrontsize64");
    let error = program.compile(&Target::new("gfx1030").unwrap()).unwrap_err();
    assert!(error.to_string().contains("chose waves of 64"), "{error}");
}
