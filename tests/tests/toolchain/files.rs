//! Code objects, bundles and libraries on disk, whole and damaged.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::fs;
use std::process::Command;

use rocarray::Result;
use rocarray::inspect::CodeFile;
use rocarray_tests::{Random, TempDir, require};

use crate::{scale_for, target, targets};

/// A bundle as clang lays it out: an empty entry for the host, then the given ones.
pub fn bundle(objects: &[&[u8]]) -> Vec<u8> {
    let mut head = b"__CLANG_OFFLOAD_BUNDLE__".to_vec();
    head.extend((objects.len() as u64 + 1).to_le_bytes());
    let mut offset = 512;
    let gpus = objects.iter().map(|bytes| ("hipv4-amdgcn-amd-amdhsa--gfx", bytes.len()));
    for (id, size) in [("host-x86_64-unknown-linux", 0)].into_iter().chain(gpus) {
        head.extend([offset, size, id.len()].iter().flat_map(|&n| (n as u64).to_le_bytes()));
        head.extend(id.as_bytes());
        offset += size;
    }
    head.resize(512, 0);
    [head, objects.concat()].concat()
}

/// A compressed bundle whose stream stores `plain` as it is, which both formats allow.
fn compressed(plain: &[u8], version: u16, zstd: bool) -> Vec<u8> {
    let len = u16::try_from(plain.len()).unwrap();
    let stream = if zstd {
        let block = (u32::from(len) << 3 | 1).to_le_bytes();
        [&[0x28, 0xb5, 0x2f, 0xfd, 0xa0], &u32::from(len).to_le_bytes()[..], &block[..3], plain]
            .concat()
    } else {
        let step =
            |(a, b), &byte: &u8| ((a + u32::from(byte)) % 65521, (a + b + u32::from(byte)) % 65521);
        let (a, b) = plain.iter().fold((1, 0), step);
        [
            &[0x78, 0x01, 0x01],
            &len.to_le_bytes()[..],
            &(!len).to_le_bytes(),
            plain,
            &(b << 16 | a).to_be_bytes(),
        ]
        .concat()
    };
    let width = if version == 2 { 4 } else { 8 };
    let [total, size] =
        [16 + 2 * width + stream.len(), plain.len()].map(|n| (n as u64).to_le_bytes());
    [
        b"CCOB",
        &version.to_le_bytes()[..],
        &[zstd.into(), 0],
        &total[..width],
        &size[..width],
        &[0; 8],
        &stream,
    ]
    .concat()
}

/// Each kernel as `target name`.
fn listing(file: Result<CodeFile>) -> Result<Vec<String>> {
    let mut lines = Vec::new();
    for object in file?.objects() {
        let object = object?;
        for kernel in object.kernels() {
            kernel.occupancy(object.target(), kernel.max_group_size, 0);
            lines.push(format!("{} {}", object.target(), kernel.name));
        }
    }
    Ok(lines)
}

fn two_targets() -> Vec<u8> {
    bundle(&[scale_for("gfx90a").bytes(), scale_for("gfx1030").bytes()])
}

const BOTH: [&str; 2] = ["gfx90a _Z5scalePffi", "gfx1030 _Z5scalePffi"];

#[test]
fn a_code_object_reads_back_as_it_was_compiled() {
    for target in targets() {
        let code = scale_for(&target.to_string());
        let read = CodeFile::from_bytes(code.bytes().to_vec()).unwrap().code_for(&target).unwrap();
        assert_eq!(read.kernels().unwrap(), code.kernels().unwrap());
        let [read, own] = [read, code].map(|code| {
            let instructions = code.disassemble("scale").unwrap().instructions.into_iter();
            instructions.map(|i| (i.text, i.source.map(|source| source.line))).collect::<Vec<_>>()
        });
        assert_eq!(read, own);
    }
}

#[test]
fn bundles_are_read_plain_and_compressed() {
    require!("hiprtc");
    let plain = two_targets();
    for bytes in [
        compressed(&plain, 2, false),
        compressed(&plain, 2, true),
        compressed(&plain, 3, true),
        plain,
    ] {
        assert_eq!(listing(CodeFile::from_bytes(bytes)).unwrap(), BOTH);
    }
}

#[test]
fn a_library_keeps_kernels_of_one_name_apart() {
    require!("hiprtc", "cxx");
    let folder = TempDir::new();
    let plain = two_targets();
    fs::write(
        folder.path().join("fat"),
        [&plain[..], &[0; 5000], &compressed(&plain, 3, true), &[0]].concat(),
    )
    .unwrap();
    fs::write(folder.path().join("fat.s"), ".section .hip_fatbin,\"a\"\n.incbin \"fat\"\n")
        .unwrap();
    let mut link = Command::new("g++");
    link.current_dir(folder.path()).args([
        "-shared",
        "-Wl,-z,noexecstack",
        "fat.s",
        "-o",
        "libfat.so",
    ]);
    assert!(link.status().unwrap().success());

    let path = folder.path().join("libfat.so");
    assert_eq!(listing(CodeFile::open(&path)).unwrap(), [BOTH, BOTH].concat());
    let error = CodeFile::open(&path).unwrap().code_for(&target("gfx90a")).unwrap_err();
    assert!(error.to_string().contains("it has 2 code objects for gfx90a"), "{error}");

    let whole = fs::read(&path).unwrap();
    let error = listing(CodeFile::from_bytes(whole[..whole.len() / 2].to_vec())).unwrap_err();
    assert!(error.to_string().contains("truncated"), "{error}");
    survives_mutation(&whole, 4);
}

#[test]
fn the_object_that_suits_a_device_best_is_chosen() {
    require!("hiprtc");
    let codes = ["gfx90a", "gfx90a:xnack+", "gfx1030"].map(scale_for);
    let file = CodeFile::from_bytes(bundle(&codes.each_ref().map(|code| code.bytes()))).unwrap();
    let chosen = |device| file.code_for(&target(device)).map(|code| code.target().to_string());
    assert_eq!(chosen("gfx90a:sramecc+:xnack+").unwrap(), "gfx90a:xnack+");
    assert_eq!(chosen("gfx90a:sramecc+:xnack-").unwrap(), "gfx90a");
    assert_eq!(
        chosen("gfx1100").unwrap_err().to_string(),
        "the prebuilt code: it has no code for gfx1100, only for [gfx90a, gfx90a:xnack+, gfx1030]"
    );
}

#[test]
fn oversized_claims_and_other_files_are_refused_by_name() {
    let refusal = |file| listing(file).unwrap_err().to_string();
    let patched = |mut bytes: Vec<u8>, at: usize, number: u64| {
        bytes[at..at + 8].copy_from_slice(&number.to_le_bytes());
        refusal(CodeFile::from_bytes(bytes))
    };
    assert!(
        patched(bundle(&[]), 24, 1 << 40).contains("oversized: it claims 1099511627776 entries")
    );
    assert!(patched(bundle(&[]), 40, u64::MAX).contains("truncated"));
    assert!(patched(compressed(&bundle(&[]), 3, true), 16, 1 << 31).contains("oversized"));
    assert!(refusal(CodeFile::from_bytes(Vec::new())).contains("not a code object"));
    assert!(refusal(CodeFile::open(std::env::temp_dir())).ends_with("it is not a regular file"));
    if cfg!(target_os = "linux") {
        assert!(
            refusal(CodeFile::open(std::env::current_exe().unwrap())).contains("no AMD GPU code")
        );
    }
}

#[test]
fn every_truncation_is_refused() {
    for target in targets() {
        let code = scale_for(&target.to_string());
        let bundled = bundle(&[code.bytes()]);
        for bytes in [code.bytes(), &bundled] {
            for len in (0..bytes.len()).step_by(7) {
                assert!(
                    listing(CodeFile::from_bytes(bytes[..len].to_vec())).is_err(),
                    "{len} bytes"
                );
            }
        }
    }
}

thread_local!(static LARGEST: Cell<usize> = const { Cell::new(0) });

/// Notes each thread's largest allocation.
struct Watcher;

// SAFETY: every request goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Watcher {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        LARGEST.set(LARGEST.get().max(layout.size()));
        // SAFETY: the caller's contract is the system allocator's.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the system allocator made this.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Watcher = Watcher;

/// Reads many damaged copies of a file. None may panic or allocate out of proportion.
fn survives_mutation(whole: &[u8], seed: u64) {
    let mut random = Random(seed);
    let mut refused = 0;
    let filled: Vec<_> = (0..whole.len()).filter(|&at| whole[at] != 0).collect();
    for round in 0..2000 {
        let mut bytes = whole.to_vec();
        for _ in 0..=random.below(6) {
            let at = filled[random.below(filled.len())].saturating_sub(random.below(4));
            let value = [0, u64::MAX, 1 << 31, random.bits(), random.bits() % 300][random.below(5)];
            let width = [1, 1, 4, 8][random.below(4)];
            bytes[at..]
                .iter_mut()
                .zip(&value.to_le_bytes()[..width])
                .for_each(|(to, from)| *to = *from);
        }
        LARGEST.set(0);
        refused += usize::from(listing(CodeFile::from_bytes(bytes)).is_err());
        // A compressed bundle may claim 4096 times its size.
        let allowed = whole.len() * if whole.windows(4).any(|w| w == b"CCOB") { 4096 } else { 64 };
        assert!(LARGEST.get() <= allowed, "round {round} allocated {} bytes", LARGEST.get());
    }
    assert!(refused > 100, "only {refused} mutations reached a check");
}

#[test]
fn damaged_code_objects_and_bundles_do_no_harm() {
    for target in targets() {
        let code = scale_for(&target.to_string());
        survives_mutation(code.bytes(), 1);
        survives_mutation(&bundle(&[code.bytes()]), 2);
        survives_mutation(&compressed(&bundle(&[code.bytes()]), 3, true), 3);
    }
}
