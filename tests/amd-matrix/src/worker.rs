//! A process that checks the recipes whose paths it reads, and answers with one line a finding.

use std::io;

use rocarray::Target;
use rocarray::inspect::{CodeFile, KernelResources};

use crate::Result;
use crate::recipe::{ARCHITECTURE, Recipe};
use crate::rules;
use crate::toolchain::Toolchain;

struct Worker {
    toolchain: Toolchain,
}

pub fn serve(targets: &[Target], all: bool) -> Result<()> {
    let worker = Worker { toolchain: Toolchain::open()? };
    for path in io::stdin().lines() {
        let recipe = Recipe::read(path?.as_ref())?;
        for target in recipe.targets(targets, all) {
            if let Err(error) = worker.check(&recipe, target) {
                println!("broken\t{target}: {}", error.to_string().replace('\n', " | "));
            }
        }
        println!("done");
    }
    Ok(())
}

impl Worker {
    fn compile(
        &self,
        recipe: &Recipe,
        source: &str,
        target: &Target,
    ) -> Result<(Vec<u8>, Vec<KernelResources>)> {
        let mut options = recipe.options.clone();
        options.push(format!("{ARCHITECTURE}{target}"));
        let bytes = self.toolchain.compile(source, &options)?;
        let kernels = CodeFile::from_bytes(bytes.clone())?.code_for(target)?.kernels()?.to_vec();
        Ok((bytes, kernels))
    }

    fn check(&self, recipe: &Recipe, target: &Target) -> Result<()> {
        let (bytes, kernels) = self.compile(recipe, &recipe.source, target)?;
        let instructions = self.toolchain.instructions(&bytes, target.architecture())?;
        // Only the helpers of source kernels share a program, and they take plain parameters.
        let packed = match kernels.len() {
            0 => return Err("it has no kernel".into()),
            1 => Some(rules::packed_bytes(&recipe.source)?),
            _ => None,
        };
        let is_comparable = !recipe.has_tiles() && !rules::notes_nans(&recipe.source);
        let silent = match is_comparable && rules::may_report(&instructions) {
            true => self.compile(recipe, &rules::without_reports(&recipe.source)?, target)?.1,
            false => Vec::new(),
        };
        let library = rules::is_library(&recipe.source);
        let bans_scratch = library && !recipe.has_tiles();
        for kernel in &kernels {
            let KernelResources { name, vector_registers, max_group_size, .. } = kernel;
            let mut broken = rules::broken(kernel, &instructions, packed, bans_scratch);
            broken.extend(rules::broken_by_tiles(&instructions).filter(|_| recipe.has_tiles()));
            if let Some(silent) = silent.iter().find(|silent| silent.name == *name) {
                println!("reports\t{}", vector_registers.saturating_sub(silent.vector_registers));
                broken.extend(rules::broken_by_reports(kernel, silent));
            }
            broken.iter().for_each(|rule| println!("broken\t{target}: `{name}`: {rule}"));
            if library {
                let occupancy =
                    kernel.occupancy(target, *max_group_size, 0).ok_or("unknown target")?;
                let percent = 100 * occupancy.waves / occupancy.max_waves;
                println!("library\t{name}\t{target}\t{vector_registers}\t{percent}");
            }
        }
        println!("compiled");
        Ok(())
    }
}
