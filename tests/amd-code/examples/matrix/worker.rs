//! A process that checks the recipes whose paths it reads, and answers with one line a finding.

use std::{fs, io};

use amd_code::Recipe;
use rocarray::Target;
use rocarray::inspect::{CodeFile, KernelResources};

use crate::Result;
use crate::rules::{self, Compiled};
use crate::toolchain::Toolchain;

const ARCHITECTURE: &str = "--offload-arch=";
/// Older releases lack this option, which only saves time.
const NO_HEADER: &str = "--hiprtc-no-builtin-header";

struct Worker {
    toolchain: Toolchain,
    needs_header: bool,
}

pub fn serve(targets: &[Target]) -> Result<()> {
    let toolchain = Toolchain::open()?;
    let probe = [format!("{ARCHITECTURE}{}", targets[0]), NO_HEADER.into()];
    let worker = Worker { needs_header: toolchain.compile("int;", &probe).is_err(), toolchain };
    for path in io::stdin().lines() {
        let recipe = Recipe::decode(&fs::read_to_string(path?)?).ok_or("not a recipe")?;
        let ran_on = recipe.options.iter().find_map(|option| option.strip_prefix(ARCHITECTURE));
        let ran_on = Target::new(ran_on.ok_or("the recipe names no target")?)?;
        // A source is written for one wave size.
        for target in targets.iter().filter(|target| target.wave_size() == ran_on.wave_size()) {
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
        let kept = |option: &&String| {
            !(option.starts_with(ARCHITECTURE) || self.needs_header && *option == NO_HEADER)
        };
        let mut options: Vec<_> = recipe.options.iter().filter(kept).cloned().collect();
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
