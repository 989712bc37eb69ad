//! What differs between the architectures.

use std::fmt;
use std::str::FromStr;

/// An architecture, such as `gfx90a`: a decimal major version, then two hexadecimal digits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    /// 9 for GCN 5 and CDNA, and 10 to 12 for RDNA.
    pub major: u32,
    /// The minor version.
    pub minor: u32,
    /// The stepping.
    pub stepping: u32,
}

impl Target {
    /// Whether this is a Radeon of the RDNA line, where HIP uses waves of 32 lanes.
    pub fn is_rdna(self) -> bool {
        self.major >= 10
    }

    /// Whether a work-item's three indices arrive in one register, ten bits each.
    pub(crate) fn packs_local_ids(self) -> bool {
        self.major >= 11 || self.major == 9 && (self.minor, self.stepping) >= (0, 0xa)
    }

    /// Whether the hardware's floating-point atomics work on fine-grained memory.
    pub(crate) fn has_fine_grained_float_atomics(self) -> bool {
        self.major >= 12 || self.major == 9 && self.minor >= 4
    }
}

impl FromStr for Target {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let parse = || {
            let digits = name.strip_prefix("gfx")?;
            let (major, rest) = digits.split_at_checked(digits.len().checked_sub(2)?)?;
            let rest = u32::from_str_radix(rest, 16).ok()?;
            Some(Self { major: major.parse().ok()?, minor: rest >> 4, stepping: rest & 15 })
        };
        parse().ok_or_else(|| format!("`{name}` is not a target such as gfx942 or gfx1100"))
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "gfx{}{:x}{:x}", self.major, self.minor, self.stepping)
    }
}
