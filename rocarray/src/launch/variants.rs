//! Chooses the compiled form of a kernel for one launch.
//!
//! A small launch gets general code, which checks everything that the group size does not settle.
//! For a large one the host first proves what it can from the arguments, and the code leaves those
//! checks out. Recent arguments are remembered, so a repeated launch pays for no proof.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use smallvec::SmallVec;

use super::definition::{Definition, Instance, Options};
use super::grid::group_size;
use crate::codegen::{self, Plan, Settings, Shape};
use crate::ir::{self, Argument, Known, Space, Stmt, layout};
use crate::runtime::{Buffer, Geometry, Kernel, KernelInfo, profile, wants_line_tables};
use crate::toolchain::bundle::{installed, recording};
use crate::toolchain::compile;
use crate::{Device, Result};

/// From this many work-items, a kernel runs for longer than a proof takes.
const LARGE: u64 = 1 << 18;
/// Smaller launches of a kernel with loops are proved until this many in a row have been new.
const MAX_MISSES: usize = 32;
const MAX_REMEMBERED: usize = 32;
/// Beyond this many proved forms for a device, launches get general code and compile no more.
const MAX_PROVED: usize = 24;
const DEFAULT_GROUP: u32 = 256;

/// A launch, as far as the choice of code depends on it.
pub(super) struct Request<'a, 'w> {
    pub definition: &'static Definition,
    pub instance: &'a Instance,
    pub words: &'w [u64],
    pub geometry: Geometry,
    pub shared_len: usize,
    /// Whether every array starts at a multiple of 16.
    pub aligned: bool,
    /// Whether the kernel has atomics, and writes an array that may be in fine-grained memory.
    pub fine_grained: bool,
    /// Whether a tuner times this launch. It gets the form that a first launch would, and leaves no
    /// mark on what later launches get.
    pub trial: bool,
}

#[derive(Clone)]
pub(super) struct Variant {
    pub kernel: Arc<Kernel>,
    pub shape: Shape,
    /// Work-items for each thread.
    pub items: u64,
}

type Inputs = SmallVec<[u64; 24]>;

#[derive(Default)]
pub(super) struct Variants {
    /// The first general form, after its device's index. Most kernels have no other, and it needs no lock.
    first: OnceLock<(usize, Variant)>,
    table: Mutex<Table>,
    /// Held while compiling, so that threads which need one form compile it once.
    compiling: Mutex<()>,
}

/// Each entry starts with its device's index.
#[derive(Default)]
struct Table {
    /// With the shape that was asked for.
    general: Vec<(usize, Shape, Variant)>,
    /// With whether a trial compiled the form.
    proved: Vec<(usize, Plan, Variant, bool)>,
    recent: VecDeque<(Inputs, Variant)>,
    misses: usize,
}

impl<'a> Request<'a, '_> {
    fn leaf(&self, &Argument { offset, size, .. }: &Argument) -> u64 {
        (self.words[offset / 8] >> (offset % 8 * 8)) & (u64::MAX >> (64 - 8 * size))
    }

    /// Each array's address, and the size of its elements.
    fn arrays(&self) -> impl Iterator<Item = (u64, &Argument)> {
        let program = &self.instance.program;
        let arrays = program
            .arguments
            .iter()
            .filter(|argument| program.space(argument.temp) != Space::Unknown);
        arrays.map(|argument| (self.leaf(argument), argument))
    }

    #[inline(always)]
    pub fn items(&self) -> [u64; 3] {
        match self.geometry {
            Geometry::Items(items) => items,
            Geometry::Groups { groups, size, .. } => {
                let along = |axis: usize| groups[axis].saturating_mul(size[axis].into());
                [along(0), along(1), along(2)]
            }
        }
    }

    #[inline(always)]
    pub fn shape(&self) -> Shape {
        let (items, program) = (self.items(), &self.instance.program);
        let (axes, size) = match self.geometry {
            Geometry::Items(_) => {
                (Some(items.iter().rposition(|&len| len > 1).unwrap_or(0) + 1), None)
            }
            Geometry::Groups { size, .. } => (None, Some(size)),
        };
        // A count launch rounds up to whole groups, and no device takes 2^16 groups along y or z.
        let most =
            if axes.is_some() { [1 << 30, u16::MAX.into(), u16::MAX.into()] } else { [1 << 31; 3] };
        let tiles = |argument: &Argument| {
            layout::widest_access(layout::size(program.target(argument.temp))) as u64
        };
        Shape {
            axes,
            size,
            bound: self.definition.options.max_group_size.unwrap_or(DEFAULT_GROUP),
            wide: items[0] > most[0] || items[1] > most[1] || items[2] > most[2],
            natural: self.aligned
                || self
                    .arrays()
                    .all(|(address, argument)| address % 16 == 0 || address % tiles(argument) == 0),
            fine_grained: self.fine_grained,
        }
    }

    fn leaves(&self) -> Vec<u64> {
        self.instance.program.arguments.iter().map(|argument| self.leaf(argument)).collect()
    }

    /// Whether the launch, unless it fails, replaces all of `buffer` and reads none of it.
    pub fn overwrites(&self, buffer: &Buffer) -> bool {
        let (program, items) = (&self.instance.program, self.items());
        !items.contains(&0)
            && program.overwrites(&self.leaves(), items, buffer.address(), buffer.len())
    }

    #[inline(always)]
    fn is_large(&self) -> bool {
        self.items().iter().product::<u64>() >= LARGE
    }

    #[inline(always)]
    fn is_worth_proving(&self) -> bool {
        !self.definition.options.__gpu_only && (self.instance.has_loops || self.is_large())
    }

    /// The plan that a first launch with these arguments gets.
    pub fn plan(&self, wave_size: usize) -> Plan {
        if self.is_worth_proving() {
            self.proved_plan(wave_size)
        } else {
            self.general_plan(self.shape(), wave_size)
        }
    }

    fn general_plan(&self, shape: Shape, wave_size: usize) -> Plan {
        let known = Known {
            arguments: None,
            items: None,
            group_size: shape.size,
            shared_len: None,
            wave_size: wave_size as u64,
        };
        let facts = self.instance.program.prove(&self.instance.indexing, known);
        Plan { shape, aligned: false, facts, coarsening: None }
    }

    fn proved_plan(&self, wave_size: usize) -> Plan {
        let (Instance { program, indexing, .. }, mut shape, items) =
            (self.instance, self.shape(), self.items());
        let leaves = self.leaves();
        let facts = program.prove(
            indexing,
            Known {
                arguments: Some(&leaves),
                items: Some(items),
                group_size: shape.size,
                shared_len: Some(self.shared_len as u64),
                wave_size: wave_size as u64,
            },
        );
        // A kernel that cannot see its groups runs as well in any others.
        let coarsens = program.needs_groups.is_none() && self.is_large();
        let coarsening = coarsens.then(|| program.coarsening(&facts, &leaves)).flatten();
        // In a short row, most threads would not have a full set of work-items.
        let coarsening = coarsening.filter(|plan| items[0] >= 256 * plan.items as u64);
        if let Some(plan) = &coarsening {
            shape = Request { geometry: Geometry::Items(items), ..*self }.shape();
            shape.size = Some(group_size(
                [items[0].div_ceil(plan.items as u64), items[1], items[2]],
                shape.bound,
            ));
        }
        Plan { shape, aligned: self.aligned, facts, coarsening }
    }

    /// Everything that [`Self::proved_plan`] depends on.
    fn inputs(&self, device: &Device) -> Inputs {
        let Instance { program, indexing, .. } = self.instance;
        let memory = (device.index() as u64) << 1 | u64::from(self.fine_grained);
        let mut inputs = Inputs::from_slice(&[memory, self.shared_len as u64]);
        inputs.extend(self.items());
        if let Geometry::Groups { size, .. } = self.geometry {
            inputs.extend(size.map(u64::from));
        }
        inputs.extend(self.arrays().map(|(address, _)| address % 16));
        let bearing = program
            .arguments
            .iter()
            .filter(|argument| indexing.position[argument.temp.0].is_some());
        inputs.extend(bearing.map(|argument| self.leaf(argument)));
        inputs
    }

    pub fn source(&self, plan: &Plan, line_tables: bool) -> compile::Source {
        let (Definition { name, options, .. }, instance) = (self.definition, self.instance);
        let Options { min_groups, contract, fast_math, .. } = *options;
        let settings = Settings { min_groups, contract, fast_math };
        codegen::kernel(name, settings, &instance.program, &instance.indexing, plan, line_tables)
    }

    /// The one form that can stand in for every form of this shape, whatever the launch's sizes.
    fn loosest_plan(&self, shape: Shape, device: &Device) -> Plan {
        let Options { max_group_size, __built_in, .. } = self.definition.options;
        let shape = match shape.axes {
            Some(_) => Shape { axes: Some(3), size: None, ..shape },
            None if __built_in || self.instance.program.has_tiles => shape,
            None => {
                let bound = max_group_size.unwrap_or(device.limits().group_size as u32);
                Shape { size: None, bound, ..shape }
            }
        };
        self.general_plan(shape, device.limits().wave_size)
    }

    /// A bundle gets the loosest form too. It serves launches of other sizes where there is no compiler.
    fn load(&self, device: &Device, plan: &Plan) -> Result<Variant> {
        let loosest = || self.loosest_plan(plan.shape, device);
        if recording::folder().is_some() {
            device.record_stand_in(&self.source(&loosest(), wants_line_tables()));
        }
        match self.load_exactly(device, plan) {
            Err(error) if installed::is_miss(&error) => {
                let stand_in = self.load_exactly(device, &loosest()).map_err(|_| error);
                stand_in.inspect(|_| {
                    installed::note_stand_in(format_args!("`{}`", self.definition.name))
                })
            }
            exact => exact,
        }
    }

    fn load_exactly(&self, device: &Device, plan: &Plan) -> Result<Variant> {
        let _compiling = profile::compiling();
        let program = &self.instance.program;
        let mut info = KernelInfo { name: self.definition.name.into(), reports: Vec::new() };
        // The runtime keeps no record of a launch that can neither fail nor print.
        let prints = |statement: &Stmt| matches!(statement, Stmt::Print { .. });
        if plan.facts.proved.contains(&false) || ir::contains(&program.body, &prints) {
            info.reports.extend(program.runtime_reports());
        }
        if self.definition.options.__built_in {
            info.reports.iter_mut().for_each(|report| report.site = None);
        }
        let items = plan.coarsening.as_ref().map_or(1, |plan| plan.items as u64);
        Ok(Variant {
            kernel: device.load(&self.source(plan, wants_line_tables()), info)?,
            shape: plan.shape,
            items,
        })
    }

    #[inline(always)]
    pub fn variant(&self, device: &Device) -> Result<Cow<'a, Variant>> {
        if self.is_worth_proving() {
            self.for_arguments(device)
        } else {
            self.general(device, self.shape())
        }
    }

    #[inline(never)]
    fn for_arguments(&self, device: &Device) -> Result<Cow<'a, Variant>> {
        let (inputs, table) = (self.inputs(device), &self.instance.variants.table);
        let mut locked = table.lock();
        if let Some((_, variant)) = locked.recent.iter().find(|(seen, _)| *seen == inputs) {
            let variant = variant.clone();
            locked.misses = 0;
            return Ok(Cow::Owned(variant));
        }
        locked.misses += usize::from(!self.trial);
        let restless = !self.trial && locked.misses > MAX_MISSES && !self.is_large();
        drop(locked);
        if restless {
            return self.general(device, self.shape());
        }
        let variant = self.proved(device)?;
        let mut locked = table.lock();
        locked.recent.truncate(MAX_REMEMBERED - 1);
        locked.recent.push_front((inputs, variant.clone()));
        Ok(Cow::Owned(variant))
    }

    #[inline(always)]
    pub fn general(&self, device: &Device, shape: Shape) -> Result<Cow<'a, Variant>> {
        match self.instance.variants.first.get() {
            Some((index, variant)) if *index == device.index() && variant.shape == shape => {
                Ok(Cow::Borrowed(variant))
            }
            _ => self.other_general(device, shape).map(Cow::Owned),
        }
    }

    /// Whether code for the shape `other` will do for this launch, whose own is `shape`. Code for
    /// more axes has a few more instructions, which only a large launch would notice.
    fn accepts(&self, shape: Shape, other: Shape) -> bool {
        let has_more = matches!((shape.axes, other.axes), (Some(own), Some(more)) if own < more);
        let may_differ = has_more && !self.trial && !self.is_large();
        other == Shape { axes: if may_differ { other.axes } else { shape.axes }, ..shape }
    }

    fn other_general(&self, device: &Device, shape: Shape) -> Result<Variant> {
        let Variants { first, table, compiling } = &self.instance.variants;
        let find = || {
            let fits = |entry: &&(usize, Shape, Variant)| {
                entry.0 == device.index() && self.accepts(shape, entry.1)
            };
            table.lock().general.iter().find(fits).map(|entry| entry.2.clone())
        };
        if let Some(variant) = find() {
            return Ok(variant);
        }
        let _compiling = compiling.lock();
        find().map(Ok).unwrap_or_else(|| {
            // Launches that have had more axes are likely to have them again.
            let widest =
                |own: Shape, other: Shape| if self.accepts(own, other) { other } else { own };
            let shape = table.lock().proved.iter().map(|entry| entry.1.shape).fold(shape, widest);
            let variant =
                self.load(device, &self.general_plan(shape, device.limits().wave_size))?;
            table.lock().general.push((device.index(), shape, variant.clone()));
            first.get_or_init(|| (device.index(), variant.clone()));
            Ok(variant)
        })
    }

    fn proved(&self, device: &Device) -> Result<Variant> {
        let (Variants { table, compiling, .. }, plan) =
            (&self.instance.variants, self.proved_plan(device.limits().wave_size));
        let compiling = compiling.lock();
        let mut forms = 0;
        for (_, other, variant, trial) in
            table.lock().proved.iter().filter(|entry| entry.0 == device.index())
        {
            let same = self.accepts(plan.shape, other.shape)
                && (plan.aligned, &plan.coarsening) == (other.aligned, &other.coarsening);
            if same && plan.facts.suit(&other.facts) {
                return Ok(variant.clone());
            }
            forms += usize::from(!trial);
        }
        if forms == MAX_PROVED && !self.trial {
            drop(compiling);
            return self.other_general(device, self.shape());
        }
        let variant = self.load(device, &plan)?;
        table.lock().proved.push((device.index(), plan, variant.clone(), self.trial));
        Ok(variant)
    }
}
