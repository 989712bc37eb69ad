//! The inputs of one compilation, as the emulated card records them.

use std::fs;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::Path;

use rocarray::Target;

use crate::Result;

pub const ARCHITECTURE: &str = "--offload-arch=";
/// The bytes of C++ below which a kernel is quick to compile.
const SHORT: usize = 16 << 10;

#[derive(PartialEq, Eq, Hash)]
pub struct Recipe {
    pub source: String,
    /// The compiler's options, but for the target.
    pub options: Vec<String>,
    /// A source is written for one wave size.
    pub wave_size: usize,
}

impl Recipe {
    /// The file holds the source and then each option, with zero bytes between them.
    pub fn read(path: &Path) -> Result<Self> {
        let text = fs::read_to_string(path)?;
        let mut fields = text.split('\0').map(str::to_owned);
        let source = fields.next().unwrap_or_default();
        let (target, options): (Vec<_>, _) =
            fields.partition(|option| option.starts_with(ARCHITECTURE));
        let target = target.first().ok_or_else(|| format!("{} names no target", path.display()))?;
        Ok(Self {
            source,
            options,
            wave_size: Target::new(&target[ARCHITECTURE.len()..])?.wave_size(),
        })
    }

    /// Whether rocarray generated it for a launch. Only a listing has line tables.
    pub fn is_generated(&self) -> bool {
        let has = |prefix| self.options.iter().any(|option| option.starts_with(prefix));
        has("--hiprtc-no-builtin-header") && !has("-gline-tables-only")
    }

    /// What follows the prelude, and the end of the prelude's code that reports faults.
    fn body(&self) -> &str {
        self.source.split_once(" void fault(").map_or(&self.source, |(_, body)| body)
    }

    pub fn has_tiles(&self) -> bool {
        self.body().contains("roc::tile::")
    }

    /// Those of `targets` to compile it for: all of its wave size, or one that its text picks. Tiles,
    /// and short kernels with atomics, always get all, since each target has its own code for them.
    pub fn targets<'a>(&self, targets: &'a [Target], all: bool) -> Vec<&'a Target> {
        let fitting: Vec<_> =
            targets.iter().filter(|target| target.wave_size() == self.wave_size).collect();
        let tests_atomics = self.body().len() < SHORT && self.body().contains("roc::atomic");
        if all || fitting.is_empty() || self.has_tiles() || tests_atomics {
            return fitting;
        }
        let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one(self.body());
        vec![fitting[hash as usize % fitting.len()]]
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn plain_kernels_are_dealt_among_the_targets_of_their_wave_size() {
        let targets = ["gfx906", "gfx1100", "gfx942"].map(|name| Target::new(name).unwrap());
        let chosen = |body: &str, all| {
            let source = format!("roc::tile:: roc::atomic void fault() {{}} {body}");
            let recipe = Recipe { source, options: Vec::new(), wave_size: 64 };
            let names = recipe.targets(&targets, all).into_iter().map(Target::architecture);
            names.collect::<Vec<_>>().join(" ")
        };
        let dealt: BTreeSet<_> = (0..32).map(|n| chosen(&format!("k{n}();"), false)).collect();
        assert_eq!(Vec::from_iter(dealt), ["gfx906", "gfx942"]);
        for (body, all) in
            [("k();", true), ("roc::tile::f();", false), ("roc::atomic_or();", false)]
        {
            assert_eq!(chosen(body, all), "gfx906 gfx942");
        }
    }
}
