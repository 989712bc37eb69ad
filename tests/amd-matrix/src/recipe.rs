//! The inputs of one compilation, as the emulated card records them.

use std::fs;
use std::path::Path;

use rocarray::Target;

use crate::Result;

pub const ARCHITECTURE: &str = "--offload-arch=";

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
}
