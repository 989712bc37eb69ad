//! The disk cache. Each test runs in child processes, which get a folder of their own.
#![cfg(unix)]

use std::collections::BTreeMap;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use std::{env, fs};

use rocarray::source::Program;
use rocarray::{Device, Grid, RocArray, Target, cache};
use rocarray_tests::{Child, TempDir, has};

use crate::{compilations, target, targets};

/// The current GPU's target, or else one that can be compiled for.
pub fn any_target() -> Option<Target> {
    Device::current().unwrap().target().cloned().or_else(|| targets().pop())
}

pub fn program(number: usize) -> Program {
    Program::new("k.hip", "__global__ void __launch_bounds__(N) k(int* x) { *x = N; }")
        .define("N", number)
}

/// Compiles a program, checks the code, and runs it where there is a GPU.
fn use_program(number: usize) {
    let code = program(number).compile(&any_target().unwrap()).unwrap();
    assert_eq!(code.kernel("k").unwrap().max_group_size, number);
    if !Device::current().unwrap().is_cpu() {
        let (kernel, mut x) = (program(number).kernel("k").unwrap(), RocArray::from(&[0]));
        // SAFETY: the kernel writes the one element.
        unsafe { kernel.call().arg(&mut x).launch(Grid::groups(1).of(1)) }.unwrap();
        assert_eq!(x.to_vec().unwrap(), [number as i32]);
    }
}

/// Each file of the cache with its inode, which changes when the file is written again.
fn entries() -> BTreeMap<PathBuf, u64> {
    let files = fs::read_dir(cache::folder().unwrap().join("kernels")).unwrap().map(Result::unwrap);
    files.map(|file| (file.path(), file.metadata().unwrap().ino())).collect()
}

pub fn with_empty_cache(body: impl FnOnce(), adjust: impl FnOnce(Child, &Path) -> Child) {
    if any_target().is_some()
        && let Some(child) = Child::of(body)
    {
        let folder = TempDir::new();
        adjust(child.env("ROCARRAY_CACHE_DIR", folder.path()), folder.path()).passes();
    }
}

#[test]
fn an_entry_is_keyed_on_source_options_and_target() {
    let body = || {
        use_program(64);
        let first = entries();
        use_program(64);
        assert_eq!((entries(), first.len()), (first.clone(), 1));
        let own = any_target().unwrap();
        use_program(128);
        program(64).option("-DOTHER").compile(&own).unwrap();
        program(64).header("unused.h", "").compile(&own).unwrap();
        program(64).compile(&target(if own.is_amd() { "gfx906" } else { "sm_86" })).unwrap();
        assert_eq!(cache::usage().entries, 5);

        let foreign = cache::folder().unwrap().join("kernels/notes.txt");
        fs::write(&foreign, "mine").unwrap();
        cache::clear().unwrap();
        assert_eq!(entries().into_keys().collect::<Vec<_>>(), [foreign]);
    };
    with_empty_cache(body, |child, _| child);
}

#[test]
fn another_compiler_gets_its_own_entry() {
    if !(has("hiprtc") && has("rocm5")) {
        return;
    }
    let body = || drop(program(64).compile(&target("gfx90a")).unwrap());
    let Some(child) = Child::of(body) else { return };
    let version = &rocarray::system::Vendor::Amd.libraries()[0].version;
    if !rocarray_tests::found("rocm6", !version.starts_with("5.")) {
        return;
    }
    let folder = TempDir::new();
    for child in
        [child, Child::of(body).unwrap().env("ROCM_PATH", "/usr").without("LD_LIBRARY_PATH")]
    {
        child.env("ROCARRAY_CACHE_DIR", folder.path()).passes();
    }
    assert_eq!(fs::read_dir(folder.path().join("kernels")).unwrap().count(), 2);
}

#[test]
fn a_damaged_entry_is_compiled_again() {
    let body = || {
        use_program(128);
        let other = fs::read(entries().into_keys().next().unwrap()).unwrap();
        cache::clear().unwrap();
        use_program(64);
        let path = entries().into_keys().next().unwrap();
        let whole = fs::read(&path).unwrap();
        let mut flipped = whole.clone();
        flipped[whole.len() / 2] ^= 1;
        for damaged in [&whole[..whole.len() / 2], &flipped, &other, &[]] {
            fs::write(&path, damaged).unwrap();
            use_program(64);
            assert_ne!(fs::read(&path).unwrap(), damaged);
        }
    };
    with_empty_cache(body, |child, _| child);
}

#[test]
fn a_cache_that_cannot_be_written_is_read_and_named_once() {
    if any_target().is_none() {
        return;
    }
    let body = || {
        compilations::watch(|| {});
        for number in env::var("PROGRAMS").unwrap().split(' ') {
            program(number.parse().unwrap()).compile(&any_target().unwrap()).unwrap();
        }
    };
    let Some(first) = Child::of(body) else { return };
    let child = || Child::of(body).unwrap().without("ROCARRAY_CACHE_DIR").env("PROGRAMS", "64 128");
    let outcome = |child: Child| {
        let outcome = child.passes();
        let warnings = outcome.stderr.lines().filter(|line| line.starts_with("rocarray: "));
        (compilations::of(&outcome).len(), warnings.map(String::from).collect::<Vec<_>>())
    };
    let root = TempDir::new();
    let folder = root.path().join("rocarray");
    assert_eq!(
        outcome(first.env("ROCARRAY_CACHE_DIR", &folder).env("PROGRAMS", "64")),
        (1, vec![])
    );

    let blocked = root.path().join("a file");
    fs::write(&blocked, "").unwrap();
    let (count, warnings) = outcome(child().env("ROCARRAY_CACHE_DIR", &blocked));
    assert!(count == 2 && warnings.len() == 1, "{count} {warnings:?}");
    assert!(warnings[0].contains(blocked.to_str().unwrap()), "{warnings:?}");

    let homeless = || child().without("HOME").without("XDG_CACHE_HOME");
    let (count, warnings) = outcome(homeless());
    assert!(count == 2 && warnings.len() == 1 && warnings[0].contains("HOME"), "{warnings:?}");
    assert_eq!(outcome(homeless().env("ROCARRAY_CACHE_LIMIT", "0")), (2, vec![]));

    // Permissions do not stop root, but a folder in the place of the lock file does.
    fs::remove_file(folder.join("lock")).unwrap();
    fs::create_dir(folder.join("lock")).unwrap();
    let set_mode =
        |mode| fs::set_permissions(folder.join("kernels"), PermissionsExt::from_mode(mode));
    set_mode(0o555).unwrap();
    let is_writable = fs::write(folder.join("kernels/probe"), "").is_ok();
    let (count, warnings) = outcome(child().env("ROCARRAY_CACHE_DIR", &folder));
    set_mode(0o755).unwrap();
    assert_eq!((count, warnings.len()), (1, usize::from(!is_writable)), "{warnings:?}");
}

#[test]
fn the_least_recently_used_entries_make_room() {
    let body = || {
        use_program(32);
        let (oldest, _) = entries().pop_first().unwrap();
        let size = cache::usage().bytes;
        // SAFETY: this process runs no other test.
        unsafe { env::set_var("ROCARRAY_CACHE_LIMIT", (size * 5 / 2).to_string()) };
        use_program(64);
        for (path, age) in
            entries().into_keys().map(|path| (path.clone(), if path == oldest { 9 } else { 8 }))
        {
            let file = fs::File::options().append(true).open(path).unwrap();
            file.set_modified(SystemTime::now() - Duration::from_secs(age * 3600)).unwrap();
        }
        use_program(32);
        use_program(96);
        assert!(entries().len() == 2 && entries().contains_key(&oldest), "{:?}", entries());
        assert!(cache::usage().bytes <= cache::usage().limit);
    };
    with_empty_cache(body, |child, _| child.env("ROCARRAY_CACHE_LIMIT", "64K"));
}
