//! One candidate, as the caller's closure sees it.

use std::cell::{Cell, RefCell};
use std::fmt;
use std::ops::Index;
use std::sync::Arc;

use super::Config;
use crate::runtime::profile;
use crate::source::{Kernel, Module, Program, gpu_target};
use crate::toolchain::compile::Job;
use crate::{CodeObject, Device, Error, Grid, Launch, Result};

/// The candidate that a [`Tuner`](super::Tuner) wants run. Index it as its [`Config`]:
/// `trial["TILE"]`.
///
/// The tuner first calls the closure for many candidates just to learn what they need compiled, and
/// compiles that on all cores. In that rehearsal, [`launch`](Self::launch) runs nothing, and
/// [`kernel`](Self::kernel) returns an error for the closure to pass on with `?`. The
/// [module's example](super) uses one.
pub struct Trial {
    config: Config,
    device: Device,
    rehearsing: Cell<bool>,
    /// What the rehearsal found to compile.
    wanted: RefCell<Vec<Job>>,
    compiled: RefCell<Vec<(Job, Result<Arc<CodeObject>>)>>,
    kernels: RefCell<Vec<(Program, String, Kernel)>>,
}

impl Trial {
    pub(super) fn new(config: Config, device: &Device) -> Self {
        let (rehearsing, wanted, compiled, kernels) = Default::default();
        Self { config, device: device.clone(), rehearsing, wanted, compiled, kernels }
    }

    /// The candidate's parameters.
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// Launches a Rust kernel, as `launch.launch(grid)` does.
    ///
    /// # Errors
    /// As that, or if the launch is not on the device that is being tuned.
    #[track_caller]
    pub fn launch(&self, launch: Launch<'_>, grid: impl Into<Grid>) -> Result<()> {
        if !self.rehearsing.get() {
            return launch.for_trial(&self.device)?.launch(grid);
        }
        if let Some(target) = self.device.target() {
            let job = launch.generate(grid.into(), target)?.job(target);
            self.wanted.borrow_mut().push(job);
        }
        Ok(())
    }

    /// Fetches a source kernel, as `program.kernel(name)` does, and keeps it for the candidate's
    /// later runs.
    ///
    /// # Errors
    /// As that, and once in the rehearsal.
    #[track_caller]
    pub fn kernel(&self, program: &Program, name: &str) -> Result<Kernel> {
        let _call = profile::call();
        let mut kernels = self.kernels.borrow_mut();
        if let Some((.., kernel)) =
            kernels.iter().find(|(own, known, _)| (own, &**known) == (program, name))
        {
            return Ok(kernel.clone());
        }
        let job = program.with_kernel(name).job(gpu_target(&self.device)?)?;
        let code = match self.compiled.borrow().iter().find(|(own, _)| *own == job) {
            Some((_, code)) => code.clone()?,
            None if self.rehearsing.get() => {
                self.wanted.borrow_mut().push(job);
                return Err(Error::invalid(
                    "the tuner has yet to compile this kernel; pass this on with `?`",
                ));
            }
            None => {
                let _compiling = profile::compiling();
                Arc::new(job.run()?)
            }
        };
        let kernel = Module::of_compiled(code)?.kernel(name)?;
        kernels.push((program.clone(), name.into(), kernel.clone()));
        Ok(kernel)
    }

    /// What `run` needs compiled. Whatever fails in it fails again in the real run.
    pub(super) fn rehearse(&self, run: impl FnOnce(&Self) -> Result<()>) -> Vec<Job> {
        self.rehearsing.set(true);
        let _ = run(self);
        self.rehearsing.set(false);
        self.wanted.take()
    }

    pub(super) fn supply(&self, job: Job, code: Result<Arc<CodeObject>>) {
        self.compiled.borrow_mut().push((job, code));
    }
}

impl Index<&str> for Trial {
    type Output = usize;

    #[track_caller]
    fn index(&self, name: &str) -> &usize {
        &self.config[name]
    }
}

impl fmt::Debug for Trial {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Trial({})", self.config)
    }
}
