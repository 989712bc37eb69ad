//! The makers of GPUs, and the instruction sets that code is compiled for.

use std::fmt;
use std::str::FromStr;

use crate::{Error, Result};

/// A maker of GPUs, and with it a driver, a runtime and a compiler.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Vendor {
    /// ROCm: HIP, hipRTC, comgr and HSA.
    Amd,
    /// CUDA and NVRTC.
    Nvidia,
}

impl fmt::Display for Vendor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Amd => "AMD",
            Self::Nvidia => "NVIDIA",
        })
    }
}

/// A GPU architecture, with the features that its code must be built for.
///
/// ```
/// let target = rocarray::Target::new("gfx90a:xnack-:sramecc+")?;
/// assert_eq!((target.architecture(), target.wave_size()), ("gfx90a", 64));
/// assert_eq!(target.to_string(), "gfx90a:sramecc+:xnack-");
/// # Ok::<(), rocarray::Error>(())
/// ```
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Target {
    /// The architecture, then the features in alphabetical order, joined by colons.
    name: Box<str>,
}

impl Target {
    /// Parses an AMD name such as `gfx1100` or `gfx90a:xnack-`, or an NVIDIA name such as `sm_90`.
    ///
    /// # Errors
    /// If the name has neither form. Whether the installed compiler knows it is checked on use.
    pub fn new(name: &str) -> Result<Self> {
        let lower = name.trim().to_ascii_lowercase();
        let mut parts: Vec<&str> = lower.split(':').collect();
        parts[1..].sort();
        let numbered = |prefix| {
            parts[0].strip_prefix(prefix).is_some_and(|rest: &str| {
                rest.starts_with(|c: char| c.is_ascii_digit())
                    && (2..=16).contains(&rest.len())
                    && rest.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
            })
        };
        let amd_features = matches!(
            parts[1..],
            [] | ["sramecc+" | "sramecc-" | "xnack+" | "xnack-"]
                | ["sramecc+" | "sramecc-", "xnack+" | "xnack-"]
        );
        if (numbered("gfx") && amd_features) || (numbered("sm_") && parts.len() == 1) {
            return Ok(Self { name: parts.join(":").into() });
        }
        Err(Error::invalid(format!(
            "{name:?} is not a GPU target; expected a name such as gfx1100, gfx90a:xnack- or sm_90"
        )))
    }

    /// Whether this is one of AMD's architectures.
    pub fn is_amd(&self) -> bool {
        self.name.starts_with("gfx")
    }

    /// The name without features, such as `gfx90a`.
    pub fn architecture(&self) -> &str {
        self.name.split(':').next().unwrap_or(&self.name)
    }

    /// The number of work-items in a wave of the code that is compiled for this target.
    pub fn wave_size(&self) -> usize {
        if self.is_amd() && self.generation() < 10 { 64 } else { 32 }
    }

    /// The major version: 9 for gfx90a, 11 for gfx1100, 12 for sm_120.
    pub(crate) fn generation(&self) -> u32 {
        let number = &self.architecture()[3..];
        let major = match number.split_once('-') {
            Some((major, _)) => major,
            None if self.is_amd() => &number[..number.len() - 2],
            None => {
                let digits = number.trim_end_matches(char::is_alphabetic);
                &digits[..digits.len() - 1]
            }
        };
        major.parse().unwrap_or(0)
    }

    /// Whether this names a family, as `gfx11-generic` does.
    pub(crate) fn is_generic(&self) -> bool {
        self.architecture().ends_with("-generic")
    }

    /// The generic target whose code also runs on this architecture. LLVM's guide to the AMDGPU back
    /// end lists the members, which do not follow from the names: gfx1250 cannot run gfx12-generic.
    fn family(&self) -> Option<&'static str> {
        let name = self.architecture();
        Some(match (name, &name[..name.len() - 1]) {
            ("gfx908" | "gfx90a", _) => return None,
            ("gfx942" | "gfx950", _) => "gfx9-4-generic",
            (_, "gfx90") => "gfx9-generic",
            (_, "gfx101") => "gfx10-1-generic",
            (_, "gfx103") => "gfx10-3-generic",
            (_, "gfx110" | "gfx115") => "gfx11-generic",
            (_, "gfx117") => "gfx11-7-generic",
            (_, "gfx120") => "gfx12-generic",
            (_, "gfx125") => "gfx12-5-generic",
            (_, "gfx131") => "gfx13-generic",
            _ => return None,
        })
    }

    /// How well code for this target suits a device, higher being better; `None` if it cannot run.
    pub(crate) fn fit(&self, device: &Self) -> Option<usize> {
        let (own, theirs) = (self.architecture(), device.architecture());
        if !self.is_amd() {
            // A cubin runs on later chips of its generation.
            let number = |name: &str| name[3..].trim_end_matches(['a', 'f']).parse::<usize>().ok();
            let runs = !device.is_amd() && self.generation() == device.generation();
            return number(own).filter(|&own| runs && Some(own) <= number(theirs));
        }
        let in_family = device.family() == Some(own);
        let allowed = |feature: &str| {
            let (name, _) = feature.split_at(feature.len() - 1);
            device.features().all(|other| other == feature || !other.starts_with(name))
        };
        ((own == theirs || in_family) && self.features().all(allowed))
            .then(|| self.features().count() + 4 * usize::from(own == theirs))
    }

    pub(crate) fn features(&self) -> impl Iterator<Item = &str> {
        self.name.split(':').skip(1)
    }

    /// The targets that leave some of this one's features open, nearest first. Their code runs on it.
    pub(crate) fn with_fewer_features(&self) -> impl Iterator<Item = Self> {
        let architecture = self.architecture();
        let with_one = self.features().map(move |feature| format!("{architecture}:{feature}"));
        let all = with_one.chain([architecture.into()]).map(|name| Self { name: name.into() });
        all.filter(move |other| other != self)
    }

    /// The name by which comgr and HSA know an AMD target.
    pub(crate) fn isa_name(&self) -> String {
        format!("amdgcn-amd-amdhsa--{self}")
    }

    /// Reads such a name. The part before the target is empty up to LLVM 22, and `unknown` later.
    pub(crate) fn from_isa_name(name: &str) -> Option<Self> {
        Self::new(&name[name.find("-gfx")? + 1..]).ok()
    }
}

impl FromStr for Target {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Self::new(name)
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.name)
    }
}

impl fmt::Debug for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn generic_code_suits_the_members_of_its_family_only() {
        let families = [
            ("gfx9-generic", &["gfx900", "gfx906", "gfx90c"][..]),
            ("gfx9-4-generic", &["gfx942", "gfx950"]),
            ("gfx10-1-generic", &["gfx1010", "gfx1013"]),
            ("gfx10-3-generic", &["gfx1030", "gfx1036"]),
            ("gfx11-generic", &["gfx1100", "gfx1103", "gfx1151", "gfx1154"]),
            ("gfx11-7-generic", &["gfx1170", "gfx1172"]),
            ("gfx12-generic", &["gfx1200", "gfx1201"]),
            ("gfx12-5-generic", &["gfx1250", "gfx1251"]),
            ("gfx13-generic", &["gfx1310"]),
        ];
        let members = families.iter().flat_map(|(_, members)| *members);
        for device in members.chain(&["gfx908", "gfx90a", "sm_90"]) {
            for (family, members) in families {
                let fit = Target::new(family).unwrap().fit(&Target::new(device).unwrap());
                assert_eq!(fit.is_some(), members.contains(device), "{family} on {device}");
            }
        }
    }

    #[test]
    fn isa_names_are_read_with_and_without_an_environment() {
        for target in ["gfx942", "gfx90a:sramecc+:xnack-", "gfx9-4-generic"] {
            for triple in ["amdgcn-amd-amdhsa-", "amdgcn-amd-amdhsa-unknown"] {
                let read = Target::from_isa_name(&format!("{triple}-{target}"));
                assert_eq!(read.unwrap().to_string(), target);
            }
        }
        assert_eq!(Target::from_isa_name("spirv64-amd-amdhsa--amdgcnspirv"), None);
    }
}
