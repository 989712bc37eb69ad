//! A temporary folder that AMD's compiler cannot use.
#![cfg(target_os = "linux")]

use std::process::Command;
use std::{env, fs};

use rocarray::prelude::*;
use rocarray::source::Program;
use rocarray_tests::{Child, TempDir, found, require};

use crate::{SCALE, target};

#[roc_kernel]
fn double(x: &mut [i32]) {
    x[global_id().x] *= 2;
}

/// What the first use of the current device comes to, if it is AMD's.
fn start_hip() -> Option<Result<(), String>> {
    let is_hip = Device::current().unwrap().backend() == rocarray::Backend::Hip;
    is_hip.then(|| Stream::new().map(drop).map_err(|error| error.to_string()))
}

/// What compiling a Rust kernel and a C++ one comes to.
fn compile_both() -> [Result<(), String>; 2] {
    let (mut x, target) = (Device::cpu().scope(|| RocArray::from(&[1])), target("gfx942"));
    [double(&mut x).compile(1, &target), Program::new("scale.hip", SCALE).compile(&target)]
        .map(|outcome| outcome.map(drop).map_err(|error| error.to_string()))
}

#[test]
fn a_missing_folder_is_named() {
    require!("hiprtc");
    let body = || {
        for error in compile_both().into_iter().chain(start_hip()).map(Result::unwrap_err) {
            assert!(
                error.starts_with("/no/such/folder: ") && error.contains("it is missing"),
                "{error}"
            );
        }
    };
    let uncached = |child: Child| child.env("ROCARRAY_CACHE_LIMIT", "0");
    Child::of(body).map(|child| uncached(child).env("TMPDIR", "/no/such/folder").passes());
}

#[test]
fn a_full_folder_is_named_and_left_empty() {
    require!("hiprtc");
    let body = || {
        // SAFETY: this gives the thread and its children mounts of their own, and touches no memory.
        let is_private = unsafe { libc::unshare(libc::CLONE_NEWNS) } == 0;
        let mount = |options: &[&str], at: &std::path::Path| {
            Command::new("mount").args(options).arg(at).output().is_ok_and(|o| o.status.success())
        };
        let folder = env::temp_dir();
        if !found("mount", is_private && mount(&["--make-rprivate"], "/".as_ref())) {
            return;
        }
        for room in ["size=4k", "size=64k", "size=300k", "size=1m", "nr_inodes=6", "size=64m"] {
            assert!(mount(&["-t", "tmpfs", "-o", room, "tmpfs"], &folder));
            for outcome in compile_both().into_iter().chain(start_hip()) {
                match outcome {
                    Ok(()) => assert!(!["size=4k", "nr_inodes=6"].contains(&room)),
                    Err(error) => assert!(
                        error.contains("temporary folder, but it is full") && room != "size=64m",
                        "{room}: {error}"
                    ),
                }
            }
            assert_eq!(fs::read_dir(&folder).unwrap().count(), 0, "{room}");
        }
    };
    let Some(child) = Child::of(body) else { return };
    let folder = TempDir::new();
    child.env("ROCARRAY_CACHE_LIMIT", "0").env("TMPDIR", folder.path()).passes();
}
