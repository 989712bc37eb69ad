//! Puts a program's loops, groups and series in order, and finds their kernels.

use std::ops::Range;
use std::rc::Rc;
use std::sync::{Arc, OnceLock};

use super::groups::{self, Reason, Users};
use super::lines::{Line, Member};
use super::loops::Loop;
use super::merge::Merged;
use super::series::{self, Planner, Refusal, Series};
use super::{cost, epilogue};
use crate::fusion::cache::{self, Compiled, Instance, Key};
use crate::fusion::graph::Kind;
use crate::fusion::recipe::Recipe;
use crate::fusion::stand_in::plan_to_run;
use crate::runtime::held::Slots;
use crate::runtime::profile::Shares;
use crate::runtime::{Kernel, parallel, profile};
use crate::{Device, Error, Result};

/// So many small statements in a row are a series as they stand. Finding their groups would take the host
/// longer than it saves the device.
const LONG_SERIES: usize = 24;
/// Fewer groups are launched sooner than a table is uploaded.
const SHORT_SERIES: usize = 4;

pub(super) enum Task<'p> {
    /// One statement's own call.
    Call,
    /// One statement that sets a run of bytes to zero, or copies them.
    Zero,
    Copy,
    Graph(Merged<'p>, Rc<Instance>),
    /// The first member is a product, and the graph of the others is its epilogue.
    Product(Merged<'p>, Rc<Instance>),
    /// With the number of its kernel.
    Loop(Box<Loop<'p>>, usize),
    Series(Series, usize),
    Failed(Error),
}

pub(super) struct Job<'p> {
    pub members: Range<usize>,
    pub task: Task<'p>,
    /// Why it is not a part of the next job.
    pub reason: Reason,
}

/// The recipe of a loop's kernel, or those of a series'.
type Wanted = Vec<(Key, Arc<Recipe>)>;

/// With the number that it has for each kind, if it runs a series.
pub(super) type Loaded = (Arc<Kernel>, Vec<u64>);

/// Statements that are queued together, before they are planned.
enum Unit<'p> {
    Group(Reason),
    Loop(Box<Loop<'p>>),
}

pub(super) struct Jobs<'p> {
    pub device: &'p Device,
    pub lines: &'p [Line<'p>],
    pub members: Vec<Member>,
    pub all: Vec<Job<'p>>,
    /// By slot, the first and the last of the members that use it.
    pub lives: Vec<Range<usize>>,
    kernels: Vec<(Wanted, OnceLock<Result<Loaded>>)>,
}

impl<'p> Jobs<'p> {
    /// The jobs of the first `count` lines. `outlives` says of each slot whether anything uses it after them.
    pub fn new(
        device: &'p Device,
        (lines, count): (&'p [Line<'p>], usize),
        loops: Vec<Loop<'p>>,
        slots: &Slots,
        outlives: &[bool],
    ) -> Self {
        let (members, all, lives, kernels) =
            (Vec::with_capacity(count), Vec::new(), vec![0..0; slots.len()], Vec::new());
        let mut jobs = Self { device, lines, members, all, lives, kernels };
        let (mut units, mut users, mut start) = (Vec::new(), vec![Users::None; slots.len()], 0);
        for found in loops {
            jobs.add_lines(start..found.lines().start, &mut users, &mut units);
            let first = jobs.members.len();
            jobs.members.extend(found.members());
            start = found.lines().end;
            units.push((first..jobs.members.len(), Unit::Loop(Box::new(found))));
        }
        jobs.add_lines(start..count, &mut users, &mut units);
        for (number, member) in jobs.members.iter().enumerate() {
            for &slot in lines[member.line as usize].slots {
                let life = &mut jobs.lives[slot as usize];
                *life = if life.end == 0 { number } else { life.start }..number + 1;
            }
        }
        jobs.plan(units, slots, &|slot| {
            (!outlives[slot as usize] && !slots.buffer(slot).has_memory())
                .then(|| slots.buffer(slot).len())
        });
        jobs
    }

    fn add_lines(
        &mut self,
        range: Range<usize>,
        users: &mut [Users],
        units: &mut Vec<(Range<usize>, Unit<'p>)>,
    ) {
        let (lines, launch) = (self.lines, cost::launch(self.device.planning_limits()));
        let mut add = |members: &mut dyn Iterator<Item = Member>, reason| {
            let first = self.members.len();
            self.members.extend(members);
            units.push((first..self.members.len(), Unit::Group(reason)));
        };
        let (mut grouped, mut next) = (range.start, range.start);
        while grouped < range.end {
            let small =
                lines[next..range.end].iter().take_while(|line| series::is_small(line)).count();
            if small < LONG_SERIES && next < range.end {
                next = (next + small + 1).min(range.end);
                continue;
            }
            for group in groups::of(lines, grouped..next, users, launch).iter().rev() {
                add(&mut group.members.iter().rev().copied(), group.reason);
            }
            for line in next..next + small {
                add(&mut [Member { line: line as u32, is_stored: true }].into_iter(), "");
            }
            (grouped, next) = (next + small, next + small);
        }
    }

    pub fn lines_of(
        &self,
        members: &Range<usize>,
    ) -> impl DoubleEndedIterator<Item = (&'p Line<'p>, bool)> + Clone + use<'_, 'p> {
        self.members[members.clone()]
            .iter()
            .map(|member| (&self.lines[member.line as usize], member.is_stored))
    }

    /// The line that a job's launches are reported under.
    pub fn author(&self, members: &[Member]) -> &'p Line<'p> {
        let line = |member: &Member| &self.lines[member.line as usize];
        let last = line(&members[members.len() - 1]);
        members.iter().map(line).find(|line| line.can_fail()).unwrap_or(last)
    }

    /// `unborn` gives the size of a slot that is a temporary.
    fn plan(
        &mut self,
        units: Vec<(Range<usize>, Unit<'p>)>,
        slots: &Slots,
        unborn: &dyn Fn(u32) -> Option<usize>,
    ) {
        let is_small = |(members, unit): &(Range<usize>, Unit<'_>)| {
            matches!(unit, Unit::Group(_))
                && self.lines_of(members).all(|own| series::is_small(own.0))
        };
        // How many small units there are in a row, from each one on.
        let mut runs = vec![0; units.len() + 1];
        for (number, unit) in units.iter().enumerate().rev() {
            runs[number] = if is_small(unit) { runs[number + 1] + 1 } else { 0 };
        }
        let (ranges, mut taken): (Vec<_>, _) =
            (units.iter().map(|unit| unit.0.clone()).collect(), 0);
        for (number, (members, unit)) in units.into_iter().enumerate() {
            if number >= taken && runs[number] >= SHORT_SERIES {
                taken = number + self.add_series(&ranges[number..][..runs[number]], unborn);
            }
            match unit {
                _ if number < taken => {}
                Unit::Group(reason) if self.add_epilogue(&members, reason, slots) => {}
                Unit::Group(reason) => self.add_group(members, reason),
                Unit::Loop(found) => {
                    let kernel = self.loop_kernel(&found.recipe);
                    self.all.push(Job { members, task: Task::Loop(found, kernel), reason: "" });
                }
            }
        }
    }

    fn kernel(&mut self, wanted: Wanted) -> usize {
        self.kernels.push((wanted, OnceLock::new()));
        self.kernels.len() - 1
    }

    fn loop_kernel(&mut self, recipe: &Arc<Recipe>) -> usize {
        let known = self.kernels.iter().position(|known| known.0[0].1 == *recipe);
        known
            .unwrap_or_else(|| self.kernel(vec![(cache::key(self.device, recipe), recipe.clone())]))
    }

    /// The task of one line, joined with no other.
    pub fn alone(&self, line: u32) -> Task<'p> {
        self.task(&[Member { line, is_stored: true }])
    }

    fn task(&self, members: &[Member]) -> Task<'p> {
        let line = &self.lines[members[members.len() - 1].line as usize];
        if members.len() == 1 && line.alone.is_some() {
            return Task::Call;
        }
        if members.len() == 1 && line.form().graph.nodes.len() == 2 && line.written().is_dense() {
            match line.form().node(1).kind {
                Kind::Scalar(_) if line.scalars.iter().all(|&word| word == 0) => return Task::Zero,
                Kind::Array(1..)
                    if line.view(1).is_dense() && line.view(1).len() == line.written().len() =>
                {
                    return Task::Copy;
                }
                _ => {}
            }
        }
        let merged = Merged::of(self.lines, members);
        let planned = plan_to_run(self.device, &merged.graph, &merged.sizes, line.location);
        match planned
            .and_then(|instance| instance.compiled.check_arguments(self.device).map(|()| instance))
        {
            Ok(instance) => Task::Graph(merged, instance),
            Err(error) => Task::Failed(error),
        }
    }

    /// Makes a group a part of the last job, if that is a product which should run it.
    fn add_epilogue(&mut self, members: &Range<usize>, reason: Reason, slots: &Slots) -> bool {
        let Some(job @ Job { task: Task::Call, .. }) = self.all.last_mut() else { return false };
        let (first, number) = (job.members.start, self.members[job.members.start].line);
        let line = &self.lines[number as usize];
        let Some(producer) = line.producer.as_deref() else { return false };
        let product = (number, producer, slots.buffer(line.target()).len());
        match epilogue::plan(self.device, self.lines, product, &self.members[members.clone()]) {
            Ok((merged, instance)) => {
                let task = Task::Product(merged, instance);
                *job = Job { members: first..members.end, task, reason };
                self.members[first].is_stored = false;
            }
            Err(why) => job.reason = why,
        }
        job.members.end == members.end
    }

    fn add_group(&mut self, members: Range<usize>, reason: Reason) {
        match self.task(&self.members[members.clone()]) {
            Task::Failed(_) if members.len() > 1 => {
                for number in members {
                    self.members[number].is_stored = true;
                    self.add_group(number..number + 1, "together they exceed a kernel's limits");
                }
            }
            task => self.all.push(Job { members, task, reason }),
        }
    }

    /// Makes launches of one kernel from the first of these groups, and gives how many it has taken.
    fn add_series(
        &mut self,
        groups: &[Range<usize>],
        unborn: &dyn Fn(u32) -> Option<usize>,
    ) -> usize {
        let (mut planner, mut launches, mut taken) =
            (Planner::default(), vec![Series::default()], 0);
        while let (Some(members), Some(series)) = (groups.get(taken), launches.last_mut()) {
            let members = &self.members[members.clone()];
            let (line, merged) = (self.author(members), Merged::of(self.lines, members));
            let form = line.held.form.filter(|_| members.len() == 1);
            match planner.add(series, self.device, &merged, form, line.location) {
                Ok(()) => taken += 1,
                Err(Refusal::TableIsFull) => launches.push(Series::default()),
                Err(Refusal::DoesNotFit) => break,
            }
        }
        if taken < SHORT_SERIES {
            return 0;
        }
        let (kernel, mut rest) = (self.kernel(planner.kinds.all), groups);
        for mut series in launches.into_iter().filter(|series| series.statements() > 0) {
            let own;
            (own, rest) = rest.split_at(series.statements());
            let members = own[0].start..own[own.len() - 1].end;
            let life = |slot: u32| {
                let life = &self.lives[slot as usize];
                let bytes = unborn(slot)
                    .filter(|_| members.start <= life.start && life.end <= members.end)?;
                let end = if own.len() == members.len() {
                    life.end - members.start
                } else {
                    own.partition_point(|group| group.start < life.end)
                };
                Some((end, bytes))
            };
            series.absorb(life);
            for member in &mut self.members[members.clone()] {
                member.is_stored &= life(self.lines[member.line as usize].target()).is_none();
            }
            self.all.push(Job { members, task: Task::Series(series, kernel), reason: "" });
        }
        taken
    }

    /// Compiles the missing kernels side by side.
    pub fn load(&self) {
        let mut plans = Vec::<(&Compiled, Shares)>::new();
        for job in &self.all {
            if let Task::Graph(_, instance) = &job.task
                && !instance.compiled.is_loaded()
                && !plans.iter().any(|known| std::ptr::eq(known.0, &*instance.compiled))
            {
                plans.push((&instance.compiled, self.shares(&job.members)));
            }
        }
        let (device, mut missing) = (self.device, Vec::new());
        for (number, (wanted, loaded)) in self.kernels.iter().enumerate() {
            match cache::find_kernel(&Vec::from_iter(wanted.iter().map(|own| own.0))) {
                Some(found) => drop(loaded.set(Ok(found))),
                None => missing.push((wanted, loaded, self.shares_of_kernel(number))),
            }
        }
        parallel::for_each(missing.len() + plans.len(), &|number| match missing.get(number) {
            Some((wanted, loaded, shares)) => {
                let _scope = profile::share(|| shares.clone());
                drop(loaded.set(cache::load_kernel(device, wanted)));
            }
            None => {
                let (plan, shares) = &plans[number - missing.len()];
                let _scope = profile::share(|| shares.clone());
                // The job reports an error, when it tries again.
                drop(plan.kernels(device));
            }
        });
    }

    pub fn loaded(&self, kernel: usize) -> Result<&Loaded> {
        self.kernels[kernel].1.wait().as_ref().map_err(Error::clone)
    }
}
