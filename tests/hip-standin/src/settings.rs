//! The machine that the stand-in pretends to be, from `HIP_STANDIN_*` variables.

use std::env;
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::LazyLock;
use std::time::Duration;

pub const MAX_GROUP_SIZE: u32 = 1024;
pub const MAX_GROUPS: [u32; 3] = [i32::MAX as u32, 65536, 65536];
pub const ITEMS_PER_UNIT: u32 = 2048;
/// Every byte of memory that nobody has written.
pub const UNWRITTEN: u8 = 0xa5;

pub struct Settings {
    /// Each device's `gcnArchName`.
    pub targets: Vec<String>,
    /// As `hipRuntimeGetVersion` gives it.
    pub version: i32,
    pub compute_units: u32,
    pub memory_bytes: usize,
    /// The shared memory of a compute unit, all of which one group may take.
    pub shared_bytes: usize,
    /// How long a stream rests before each piece of work.
    pub delay: Duration,
    /// Where the host builds are kept.
    pub cache: PathBuf,
    /// More options for g++.
    pub flags: String,
    pub executor: Option<PathBuf>,
}

pub fn settings() -> &'static Settings {
    static SETTINGS: LazyLock<Settings> = LazyLock::new(|| {
        let targets = read("DEVICES").unwrap_or("gfx90a:sramecc+:xnack-,gfx1100".to_owned());
        Settings {
            targets: targets.split_terminator(',').map(str::to_owned).collect(),
            version: read("VERSION").unwrap_or(60_342_134),
            compute_units: read("COMPUTE_UNITS").unwrap_or(2),
            memory_bytes: read("MEMORY_MIB").unwrap_or(2048usize) << 20,
            shared_bytes: read("SHARED_KIB").unwrap_or(64usize) << 10,
            delay: Duration::from_micros(read("DELAY_US").unwrap_or(0)),
            cache: needed("CACHE"),
            flags: read("CXXFLAGS").unwrap_or_default(),
            executor: read("EXECUTOR"),
        }
    });
    &SETTINGS
}

/// The variable `HIP_STANDIN_{name}`.
pub fn read<T: FromStr>(name: &str) -> Option<T> {
    let text = env::var(format!("HIP_STANDIN_{name}")).ok()?;
    Some(
        text.parse()
            .unwrap_or_else(|_| crate::fatal(format!("HIP_STANDIN_{name}={text} is malformed"))),
    )
}

pub fn needed<T: FromStr>(name: &str) -> T {
    read(name).unwrap_or_else(|| crate::fatal(format!("HIP_STANDIN_{name} is not set")))
}

/// RDNA, whose targets have four digits, runs HIP at wave size 32.
pub fn wave_size(target: &str) -> u32 {
    if target.starts_with("gfx1") { 32 } else { 64 }
}
