//! Turns C++ source into code objects, with no GPU and no driver.

pub mod cache;
pub(crate) mod child;
mod claim;
mod code_object;
#[cfg(feature = "source")]
mod directives;
mod error;
mod identity;
#[cfg(feature = "source")]
mod includes;
mod job;
mod llvm_faults;
#[cfg(unix)]
mod lock;
mod lookup;
mod portable;
mod ptx;
mod rtc;
mod stale_masks;
mod support;
mod temporary;
#[cfg(feature = "source")]
pub(crate) mod text;

use std::sync::Arc;

pub use code_object::CodeObject;
pub(crate) use job::{Job, Origin};
pub(crate) use portable::{FAULT_HEADER_NAME, is_supplied_header};
pub(crate) use support::{nvidia_architectures, nvrtc_version};
pub(crate) use temporary::while_hip_compiles;

use crate::base::files::write_whole;
use crate::toolchain::libraries::search::variable;
use crate::toolchain::wire;
use crate::{CompileError, CompileErrorKind, Result, Target};

/// A generated kernel.
pub(crate) struct Source {
    /// If it has `#line` directives, the code gets line tables.
    pub text: String,
    pub entry: String,
    /// Whether a product and a sum may fuse.
    pub contract: bool,
    pub fast_math: bool,
}

impl Source {
    pub fn job(&self, target: &Target) -> Job {
        let mut options = vec![format!("-DROC_WAVE_SIZE={}", target.wave_size())];
        let contract = self.contract || self.fast_math;
        let line_tables = self.text.contains("\n#line ");
        options.extend(line_tables.then(|| "-DROC_LINE_TABLES".into()));
        if target.is_amd() {
            if contract {
                // Plain `fast` also fuses inside the math library, which then loses the rounding
                // errors that it keeps in extra terms. Older Clang drivers refuse this value, so it
                // goes straight to the front end.
                options.extend(["-Xclang".into(), "-ffp-contract=fast-honor-pragmas".into()]);
            } else {
                options.push("-ffp-contract=off".into());
            }
            // The prelude itself avoids these instructions on memory where they are unsafe.
            options.push("-munsafe-fp-atomics".into());
            // In Rust, unlike C++, a loop without effects may go on for ever and guard what follows.
            options.push("-fno-finite-loops".into());
            if self.fast_math {
                // Not `-ffast-math`: it makes a NaN undefined, and with it any check on an index
                // that was computed from one.
                options.push("-funsafe-math-optimizations".into());
                options.push("-fno-hip-fp32-correctly-rounded-divide-sqrt".into());
                options.push("-fgpu-flush-denormals-to-zero".into());
            }
        } else if self.fast_math {
            options.push("--use_fast_math".into());
        } else {
            options.push(format!("--fmad={contract}"));
        }
        Job {
            target: target.clone(),
            origin: Origin::Generated,
            name: format!("{}.hip", self.entry),
            text: self.text.clone(),
            headers: Vec::new(),
            defines: Vec::new(),
            options,
            expressions: Vec::new(),
            line_tables,
            is_from_file: false,
            is_keyed_on_paths: false,
        }
    }

    /// Writes the source under `ROCARRAY_DUMP_DIR`, if that is set.
    fn dump(&self) {
        let Some(folder) = variable("ROCARRAY_DUMP_DIR") else { return };
        let Self { text, entry, contract, fast_math } = self;
        let text = format!("// entry={entry} contract={contract} fast_math={fast_math}\n{text}");
        let name: String =
            entry.chars().filter(|&c| c.is_ascii_alphanumeric() || c == '_').collect();
        let file = format!("{name:.80}-{:016x}.hip", wire::hash(text.as_bytes()) as u64);
        if let Err(error) = write_whole(&folder.join(file), text.as_bytes()) {
            tracing::warn!(%error, "cannot write to ROCARRAY_DUMP_DIR");
        }
    }
}

/// Compiles a generated kernel, or takes it from the disk cache.
pub(crate) fn compile(source: &Source, target: &Target) -> Result<Arc<CodeObject>> {
    source.dump();
    source.job(target).run_for_device().map(Arc::new)
}

/// Compiles a generated kernel to be looked at, and so for exactly `target`.
pub(crate) fn compile_listing(source: &Source, target: &Target) -> Result<Arc<CodeObject>> {
    source.dump();
    source.job(target).run().map(Arc::new)
}
