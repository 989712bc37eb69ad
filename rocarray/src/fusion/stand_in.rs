//! General plans, which stand in where a bundle lacks a statement's kernels and there is no compiler.
//!
//! Their kernels serve most sizes, so a program that was rehearsed on a small problem still runs a large one.

use std::panic::Location;
use std::rc::Rc;

use super::cache::{self, Instance};
use super::generate;
use super::graph::Graph;
use super::schedule::Style;
use crate::toolchain::bundle::{installed, recording};
use crate::{Device, Result};

/// The plan to run: the one that is fitted to these sizes, if its kernels can be had.
#[inline]
pub(super) fn plan_to_run(
    device: &Device,
    graph: &Graph,
    sizes: &[i64],
    location: &'static Location<'static>,
) -> Result<Rc<Instance>> {
    let fitted = cache::plan(device, graph, sizes, Style::Fitted, location)?;
    if fitted.compiled.is_loaded() || device.is_cpu() {
        return Ok(fitted);
    }
    let general = || cache::plan(device, graph, sizes, Style::General, location).ok();
    let note = |_: &_| installed::note_stand_in(format_args!("the statement at {location}"));
    Ok(stand_in(&fitted, device, &general).inspect(note).unwrap_or(fitted))
}

#[cold]
fn stand_in(
    fitted: &Instance,
    device: &Device,
    general: &dyn Fn() -> Option<Rc<Instance>>,
) -> Option<Rc<Instance>> {
    let is_missing = *fitted.compiled.is_missing.get_or_init(|| {
        if recording::folder().is_some() {
            let general = general();
            let recipes = general.iter().flat_map(|general| general.compiled.recipes());
            let sources = recipes.filter_map(|(_, recipe)| generate::kernel(recipe).ok());
            sources.for_each(|(source, _)| device.record_stand_in(&source));
        }
        installed::is_any()
            && fitted.compiled.kernels(device).is_err_and(|e| installed::is_miss(&e))
    });
    let usable = |general: &Rc<Instance>| general.compiled.kernels(device).is_ok();
    is_missing.then(general)?.filter(usable)
}
