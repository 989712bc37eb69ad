//! A process that checks the recipes whose paths it reads, and answers with one line a finding.

use std::io;

use rocarray::Target;
use rocarray::inspect::{CodeFile, KernelResources};

use crate::Result;
use crate::recipe::{ARCHITECTURE, Recipe};
use crate::rules::{self, Compiled};
use crate::toolchain::Toolchain;

struct Worker {
    toolchain: Toolchain,
}

pub fn serve(targets: &[Target]) -> Result<()> {
    let worker = Worker { toolchain: Toolchain::open()? };
    for path in io::stdin().lines() {
        let recipe = Recipe::read(path?.as_ref())?;
        for target in targets.iter().filter(|target| target.wave_size() == recipe.wave_size) {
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
    ) -> Result<(Vec<u8>, KernelResources)> {
        let mut options = recipe.options.clone();
        options.push(format!("{ARCHITECTURE}{target}"));
        let bytes = self.toolchain.compile(source, &options)?;
        match CodeFile::from_bytes(bytes.clone())?.code_for(target)?.kernels()? {
            [kernel] => Ok((bytes, kernel.clone())),
            kernels => Err(format!("it has {} kernels", kernels.len()).into()),
        }
    }

    fn check(&self, recipe: &Recipe, target: &Target) -> Result<()> {
        let (bytes, resources) = self.compile(recipe, &recipe.source, target)?;
        let instructions = self.toolchain.instructions(&bytes, target.architecture())?;
        let kernel = Compiled { resources, instructions };
        let (resources, library) = (&kernel.resources, rules::is_library(&recipe.source));
        let mut broken = rules::broken(&kernel, rules::packed_bytes(&recipe.source)?, library);
        if kernel.may_report() {
            let (_, silent) =
                self.compile(recipe, &rules::without_reports(&recipe.source)?, target)?;
            println!(
                "reports\t{}",
                resources.vector_registers.saturating_sub(silent.vector_registers)
            );
            broken.extend(rules::broken_by_reports(resources, &silent));
        }
        let KernelResources { name, vector_registers, max_group_size, .. } = resources;
        broken.iter().for_each(|rule| println!("broken\t{target}: `{name}`: {rule}"));
        println!("compiled");
        if library {
            let occupancy =
                resources.occupancy(target, *max_group_size, 0).ok_or("unknown target")?;
            let percent = 100 * occupancy.waves / occupancy.max_waves;
            println!("library\t{name}\t{target}\t{vector_registers}\t{percent}");
        }
        Ok(())
    }
}
