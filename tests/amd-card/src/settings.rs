//! The machine that is emulated, from `AMD_CARD_*` variables.

use std::env;
use std::fmt::Display;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::LazyLock;
use std::time::Duration;

use amd_isa::Target;

use crate::fatal;

#[derive(Hash)]
pub struct Card {
    pub target: Target,
    pub compute_units: u32,
    pub memory_bytes: u64,
    /// The shared memory of a compute unit, all of which one group may take.
    pub shared_kib: u32,
    /// Whether the host and other cards can address all of its memory.
    pub large_bar: bool,
}

pub struct Settings {
    pub cards: Vec<Card>,
    /// How long a queue rests before each kernel or copy.
    pub delay: Duration,
    pub seed: u64,
    pub trace: bool,
    /// Whether kernels run. A test of how a huge launch is split only needs their trace.
    pub run_kernels: bool,
}

pub fn settings() -> &'static Settings {
    static SETTINGS: LazyLock<Settings> = LazyLock::new(|| {
        let card = |name: &str| {
            let target: Target = name.parse().unwrap_or_else(|error| fatal(error));
            // RDNA's compute units come in pairs, and HIP counts those.
            let compute_units = within("COMPUTE_UNITS", 1 + u32::from(target.is_rdna())..=512);
            Card {
                target,
                compute_units: compute_units.unwrap_or(2),
                memory_bytes: within("MEMORY_MIB", 16..=1 << 20).unwrap_or(2048u64) << 20,
                shared_kib: within("SHARED_KIB", 64..=1024).unwrap_or(if name == "gfx950" {
                    160
                } else {
                    64
                }),
                large_bar: flag("LARGE_BAR").unwrap_or(!target.is_rdna()),
            }
        };
        Settings {
            cards: needed::<String>("TARGETS").split_terminator(',').map(card).collect(),
            delay: Duration::from_micros(read("DELAY_US").unwrap_or(0)),
            seed: read("SEED").unwrap_or(0),
            run_kernels: flag("RUN_KERNELS").unwrap_or(true),
            trace: flag("TRACE").unwrap_or(false),
        }
    });
    &SETTINGS
}

/// The variable `AMD_CARD_{name}`.
pub fn read<T: FromStr<Err: Display>>(name: &str) -> Option<T> {
    let text = env::var(format!("AMD_CARD_{name}")).ok()?;
    Some(text.parse().unwrap_or_else(|error| fatal(format!("AMD_CARD_{name}={text}: {error}"))))
}

fn within<T: FromStr + PartialOrd + Display>(name: &str, range: RangeInclusive<T>) -> Option<T> {
    let (text, low, high) = (read::<String>(name)?, range.start(), range.end());
    let value = text.parse().ok().filter(|value| range.contains(value));
    value.or_else(|| fatal(format!("AMD_CARD_{name}={text} is not a number from {low} to {high}")))
}

fn flag(name: &str) -> Option<bool> {
    within(name, 0..=1).map(|value: u8| value == 1)
}

fn needed<T: FromStr<Err: Display>>(name: &str) -> T {
    read(name).unwrap_or_else(|| fatal(format!("AMD_CARD_{name} is not set")))
}

pub fn llvm() -> PathBuf {
    needed("LLVM")
}

/// The folder that the library was built in, where it keeps its files.
pub fn home() -> PathBuf {
    needed("BUILT")
}
