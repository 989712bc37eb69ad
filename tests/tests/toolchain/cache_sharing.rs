//! Processes and threads that need the same kernels at the same time.
#![cfg(unix)]

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{env, fs, process, thread};

use rocarray::prelude::*;
use rocarray::source::Program;
use rocarray::{Error, cache};
use rocarray_tests::{Child, Outcome, TempDir};

use crate::cache::{any_target, program};
use crate::compilations;

/// Runs `body` in one process for each role, all at once and with one cache that starts empty.
fn together(roles: &[&str], body: fn(&str)) -> Option<(Vec<Outcome>, TempDir)> {
    any_target()?;
    let child = |role| Some(Child::of(|| body(&env::var("ROLE").unwrap()))?.env("ROLE", role));
    let children = roles.iter().map(child).collect::<Option<Vec<_>>>()?;
    let folder = TempDir::new();
    let outcomes = thread::scope(|scope| {
        let run =
            |child: Child| scope.spawn(|| child.env("ROCARRAY_CACHE_DIR", folder.path()).run());
        let running: Vec<_> = children.into_iter().map(run).collect();
        running.into_iter().map(|child| child.join().unwrap()).collect()
    });
    Some((outcomes, folder))
}

/// The number of compilations of children that have passed.
#[track_caller]
fn count(outcomes: &[Outcome]) -> usize {
    assert!(outcomes.iter().all(|outcome| outcome.status.success()), "{outcomes:#?}");
    outcomes.iter().map(|outcome| compilations::of(outcome).len()).sum()
}

fn lost_patience(child: &Outcome) -> bool {
    child.stdout.contains("passing over a process")
}

/// A file by which the children tell each other how far they are.
fn flag(name: &str) -> PathBuf {
    cache::folder().unwrap().join(name)
}

fn raise(name: &str) {
    fs::write(flag(name), "").unwrap();
}

fn wait_for(flag: &Path) {
    let start = Instant::now();
    while !flag.exists() {
        assert!(start.elapsed() < Duration::from_secs(120), "{flag:?} never came");
        thread::sleep(Duration::from_millis(10));
    }
}

/// Returns when each of so many children has called it.
fn meet(role: &str, children: usize) {
    raise(role);
    (0..children).for_each(|other| wait_for(&flag(&other.to_string())));
}

fn compile(number: usize) {
    let code = program(number).compile(&any_target().unwrap()).unwrap();
    assert_eq!(code.kernel("k").unwrap().max_group_size, number);
}

const EIGHT: [&str; 8] = ["0", "1", "2", "3", "4", "5", "6", "7"];

#[roc_kernel]
fn halve(x: &mut [f32]) {
    x[global_id().x] *= 0.5;
}

#[test]
fn eight_cold_processes_compile_each_kernel_once_between_them() {
    let body = |role: &str| {
        let mut x = RocArray::from(&[4.0f32; 3]);
        compilations::watch(|| {});
        meet(role, EIGHT.len());
        // Each process takes the same programs in another order, on threads that overlap.
        let first: usize = role.parse().unwrap();
        thread::scope(|scope| {
            for thread in 0..2 {
                scope.spawn(move || (0..3).for_each(|n| compile(64 << ((first + thread * n) % 3))));
            }
            halve(&mut x).launch(3).unwrap();
            x.update(|x| x + 1.0).unwrap();
        });
        assert_eq!(x.to_vec().unwrap(), [3.0; 3]);
    };
    let Some((outcomes, folder)) = together(&EIGHT, body) else { return };
    let kernels = if Device::current().unwrap().is_cpu() { 3 } else { 5 };
    assert_eq!(count(&outcomes), kernels, "{outcomes:#?}");
    assert_eq!(fs::read_dir(folder.path().join("kernels")).unwrap().count(), kernels);
}

#[test]
fn a_killed_process_holds_nobody_up_though_its_child_lives_on() {
    fn die() {
        let done = std::ffi::CString::new(flag("done").to_str().unwrap()).unwrap();
        // SAFETY: the child makes only calls that are allowed after a fork.
        unsafe {
            if libc::fork() == 0 {
                libc::alarm(120);
                while libc::access(done.as_ptr(), libc::F_OK) != 0 {
                    libc::usleep(1000);
                }
                libc::_exit(0);
            }
        }
        raise("holding");
        ["a", "b"].into_iter().for_each(|name| wait_for(&flag(name)));
        thread::sleep(Duration::from_millis(300));
        raise("dying");
        // SAFETY: this ends the calling process.
        unsafe { libc::raise(libc::SIGKILL) };
    }
    let body = |role: &str| {
        if role == "victim" {
            compilations::watch(die);
            return compile(64);
        }
        compilations::watch(|| assert!(flag("dying").exists(), "the first is still compiling"));
        wait_for(&flag("holding"));
        raise(role);
        compile(64);
        raise("done");
        thread::sleep(Duration::from_millis(50));
    };
    let Some((outcomes, _)) = together(&["victim", "a", "b"], body) else { return };
    assert_eq!(outcomes[0].status.code(), None, "{outcomes:#?}");
    assert_eq!(count(&outcomes[1..]), 1);
    assert!(!outcomes.iter().any(lost_patience), "{outcomes:#?}");
}

#[test]
fn a_slow_process_is_waited_for_and_a_stopped_one_is_not() {
    fn stop() {
        fs::write(flag("process"), process::id().to_string()).unwrap();
        raise("stopped");
        // SAFETY: this stops the calling process, until another test child resumes it.
        unsafe { libc::raise(libc::SIGSTOP) };
    }
    fn dawdle() {
        raise("slow");
        thread::sleep(Duration::from_millis(6500));
    }
    let body = |role: &str| {
        let (holder, number) = if role.contains("slow") { ("slow", 64) } else { ("stopped", 128) };
        compilations::watch(match role {
            "slow" => dawdle,
            "stopped" => stop,
            _ => || {},
        });
        if role != holder {
            wait_for(&flag(holder));
        }
        compile(number);
        if role == "resumes stopped" {
            let id = fs::read_to_string(flag("process")).unwrap().parse().unwrap();
            // SAFETY: this resumes the test child that stopped itself.
            assert_eq!(unsafe { libc::kill(id, libc::SIGCONT) }, 0);
        }
    };
    let roles = ["slow", "after slow", "stopped", "after stopped", "resumes stopped"];
    let Some((outcomes, _)) = together(&roles, body) else { return };
    let counts = [0..1, 1..2, 2..3, 3..5].map(|children| count(&outcomes[children]));
    assert_eq!(counts, [1, 0, 1, 1]);
    assert!(lost_patience(&outcomes[4]), "{outcomes:#?}");
}

#[test]
fn each_process_gets_the_error_of_a_failed_compilation() {
    let body = |role: &str| {
        compilations::watch(|| {});
        meet(role, 4);
        let failed = Program::new("k.hip", "#error no").compile(&any_target().unwrap());
        assert!(matches!(failed, Err(Error::Compile(_))), "{failed:?}");
        assert_eq!(cache::usage().entries, 0);
    };
    let Some((outcomes, _)) = together(&EIGHT[..4], body) else { return };
    assert_eq!(count(&outcomes), 4);
}
