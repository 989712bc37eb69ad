//! Support code for the tests of rocarray.
//!
//! A test that needs something this machine may lack starts with [`require!`]. It then says that it
//! was skipped, or fails if `ROCARRAY_REQUIRE` lists the need. A test that needs a process of its
//! own, for its environment, its output or the pool's figures, uses [`Child`] or [`alone`].

mod manual;
pub mod profile;

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};
use std::{env, thread};

use rocarray::system::Vendor;
use rocarray::{Backend, Device};

/// Leaves the test unless the machine has each of the needs. See [`has`] for their names.
#[macro_export]
macro_rules! require {
    ($($need:expr),+) => {
        if !($($crate::has($need))&&+) {
            return Default::default();
        }
    };
}

/// Whether the machine has what `need` names; see [`found`] for what happens if not.
///
/// | Need | Meaning |
/// |---|---|
/// | `gpu` | The current device is a GPU, real or emulated |
/// | `hardware` | It is a real GPU |
/// | `emulator` | It is an emulated AMD card |
/// | `hiprtc`, `nvrtc` | That compiler is installed |
/// | `rocm5` | Debian's ROCm 5 is installed |
/// | `cxx` | `g++` runs |
pub fn has(need: &str) -> bool {
    let device = || Device::current().expect("ROCARRAY_DEVICE names a usable device");
    let present = match need {
        "gpu" => !device().is_cpu(),
        "hardware" => !device().is_cpu() && !on_emulator(),
        "emulator" => on_emulator() && device().backend() == Backend::Hip,
        "hiprtc" => Vendor::Amd.architectures().is_ok(),
        "nvrtc" => Vendor::Nvidia.architectures().is_ok(),
        "rocm5" => Path::new("/usr/lib/x86_64-linux-gnu/libamdhip64.so.5").exists(),
        "cxx" => Command::new("g++").arg("--version").output().is_ok_and(|o| o.status.success()),
        _ => panic!("`{need}` is not a known need; use `found` for others"),
    };
    found(need, present)
}

/// Returns `present`. If that is false, says that the calling test is skipped, or panics if `need`
/// is in the comma-separated list `ROCARRAY_REQUIRE`.
pub fn found(need: &str, present: bool) -> bool {
    if !present {
        let required = env::var("ROCARRAY_REQUIRE").unwrap_or_default();
        let demanded = required.split(',').any(|name| name.trim() == need);
        assert!(!demanded, "ROCARRAY_REQUIRE demands `{need}`, which this machine lacks");
        // The test harness would swallow `eprintln!`.
        let line = format!("skipped: {} needs `{need}`\n", test_name());
        let _ = std::io::stderr().write_all(line.as_bytes());
    }
    present
}

/// Whether the AMD cards are emulated.
pub fn on_emulator() -> bool {
    env::var_os("AMD_CARD_TARGETS").is_some()
}

fn test_name() -> String {
    env::var(CHILD).unwrap_or_else(|_| thread::current().name().unwrap_or("a test").to_owned())
}

/// Holds the name of the test that a child process runs.
const CHILD: &str = "ROCARRAY_TEST_CHILD";

/// The calling test, run again in a process of its own.
pub struct Child(Command);

/// How a [`Child`] ended. The text leaves out nothing, so the test harness's lines are in `stdout`.
#[derive(Debug)]
pub struct Outcome {
    /// Its exit status.
    pub status: ExitStatus,
    /// Its standard output.
    pub stdout: String,
    /// Its standard error.
    pub stderr: String,
}

impl Child {
    /// In the child, runs `body` and gives `None`. In the parent, gives the child to start.
    pub fn of(body: impl FnOnce()) -> Option<Self> {
        if env::var_os(CHILD).is_some() {
            body();
            return None;
        }
        let mut command = Command::new(env::current_exe().expect("the test's own path"));
        command.args([&test_name(), "--exact", "--nocapture", "--include-ignored"]);
        command.env(CHILD, test_name()).stdin(Stdio::null());
        Some(Self(command))
    }

    /// Sets a variable for the child.
    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.0.env(name, value);
        self
    }

    /// Hides a variable from the child.
    pub fn without(mut self, name: &str) -> Self {
        self.0.env_remove(name);
        self
    }

    /// Runs the child, and panics unless it ends within five minutes.
    pub fn run(mut self) -> Outcome {
        let folder = TempDir::new();
        let [stdout, stderr] = ["stdout", "stderr"].map(|name| folder.path().join(name));
        self.0.stdout(File::create(&stdout).unwrap()).stderr(File::create(&stderr).unwrap());
        let (mut child, start) = (self.0.spawn().expect("the test starts again"), Instant::now());
        while child.try_wait().unwrap().is_none() {
            if start.elapsed() > Duration::from_secs(300) {
                child.kill().unwrap();
            }
            thread::sleep(Duration::from_millis(5));
        }
        let [stdout, stderr] = [stdout, stderr].map(|path| fs::read_to_string(path).unwrap());
        let outcome = Outcome { status: child.wait().unwrap(), stdout, stderr };
        assert!(outcome.stdout.contains("running 1 test"), "the child found no test: {outcome:?}");
        outcome
    }

    /// Runs the child, and panics unless it succeeds.
    #[track_caller]
    pub fn passes(self) -> Outcome {
        let outcome = self.run();
        let Outcome { status, stdout, stderr } = &outcome;
        assert!(status.success(), "the child ended with {status}\n{stdout}\n{stderr}");
        outcome
    }
}

impl From<Child> for Command {
    fn from(child: Child) -> Self {
        child.0
    }
}

/// Runs the calling test's `body` in a process of its own, where no other test disturbs it.
#[track_caller]
pub fn alone(body: impl FnOnce()) {
    if let Some(child) = Child::of(body) {
        child.passes();
    }
}

/// A new, empty folder that is removed when this is dropped.
pub struct TempDir(tempfile::TempDir);

impl TempDir {
    /// Makes the folder.
    pub fn new() -> Self {
        Self(tempfile::TempDir::with_prefix("rocarray-test-").expect("a temporary folder"))
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        self.0.path()
    }
}

impl Default for TempDir {
    fn default() -> Self {
        Self::new()
    }
}

/// A seeded generator (SplitMix64), so that a property test fails the same way each time.
pub struct Random(pub u64);

impl Random {
    /// The next 64 bits.
    pub fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let z = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        z ^ (z >> 31)
    }

    /// A number in `0..bound`.
    pub fn below(&mut self, bound: usize) -> usize {
        (self.bits() % bound as u64) as usize
    }
}
