//! The plans that were used last. A kernel lives as long as a plan or queued work holds it.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::hash::{BuildHasher, Hash};
use std::panic::Location;
use std::rc::Rc;
use std::sync::{Arc, LazyLock, OnceLock, Weak};

use parking_lot::Mutex;

use super::generate::{self, Embedded};
use super::graph::Graph;
use super::hash::{Digest, Words};
use super::plan::{Plan, Task};
use super::recipe::{Recipe, Schedule};
use super::schedule::{Machine, Style, schedule};
use super::size::Guards;
use crate::runtime::{Kernel, is_set, parallel, profile, wants_line_tables, warn};
use crate::{Device, Result};

/// The most plans in all, and for one graph.
const CAPACITY: usize = 512;
const VARIANTS: usize = 64;
/// The most kernels of loops and series.
const MOST_UNPLANNED: usize = 128;
/// How many statements a thread remembers with their sizes. It finds those again with no lock.
const RECENT: usize = 128;

pub(super) struct Compiled {
    /// The device's index, and what the plan is for.
    machine: (usize, Style),
    graph: Arc<Graph>,
    pub plan: Plan,
    guards: Guards,
    /// For each step that is a launch, in order.
    recipes: Vec<(Key, Arc<Recipe>)>,
    kernels: OnceLock<Vec<Arc<Kernel>>>,
    embedded: OnceLock<Arc<Embedded>>,
    /// Whether neither a bundle nor a compiler has the kernels.
    pub is_missing: OnceLock<bool>,
}

/// A plan with its numbers for some sizes, which they start with.
pub(super) struct Instance {
    pub compiled: Arc<Compiled>,
    pub numbers: Vec<i64>,
}

/// A plan, with the time of its last use.
type Entry = (Arc<Compiled>, u64);

struct Plans {
    /// The latest used comes first.
    by_graph: HashMap<Arc<Graph>, Vec<Entry>, Words>,
    len: usize,
    time: u64,
}

static PLANS: Mutex<Plans> =
    Mutex::new(Plans { by_graph: HashMap::with_hasher(Words), len: 0, time: 0 });

/// Whether each new plan is printed.
pub(super) static EXPLAINS: LazyLock<bool> = LazyLock::new(|| is_set("ROCARRAY_EXPLAIN"));

thread_local! {
    static INSTANCES: RefCell<[Option<Rc<Instance>>; RECENT]> = const { RefCell::new([const { None }; RECENT]) };
}

#[inline]
pub(super) fn plan(
    device: &Device,
    graph: &Graph,
    sizes: &[i64],
    style: Style,
    location: &'static Location<'static>,
) -> Result<Rc<Instance>> {
    let machine = (device.index(), style);
    // The line nearly always tells graphs apart, in far less time than their own hash.
    let mut mixed = u64::from(location.line()) << 16 ^ u64::from(location.column());
    for &size in sizes {
        mixed = mixed.rotate_left(7) ^ size as u64;
    }
    let place = Words.hash_one(mixed ^ mixed >> 32) as usize % RECENT;
    if let Ok(Some(recent)) = INSTANCES.try_with(|instances| instances.borrow()[place].clone())
        && recent.compiled.machine == machine
        && *recent.compiled.graph == *graph
        && recent.numbers.starts_with(sizes)
    {
        return Ok(recent);
    }
    let located = (wants_line_tables() && graph.locations.is_empty() && !device.is_cpu())
        .then(|| Graph { locations: [location].into(), ..graph.clone() });
    let graph = located.as_ref().unwrap_or(graph);
    let found = PLANS.lock().find(machine, graph, sizes);
    let instance =
        Rc::new(found.map_or_else(|| plan_anew(device, graph, sizes, style, location), Ok)?);
    // A thread that is ending has nothing to gain.
    let _ = INSTANCES.try_with(|instances| instances.borrow_mut()[place].replace(instance.clone()));
    Ok(instance)
}

#[cold]
fn plan_anew(
    device: &Device,
    graph: &Graph,
    sizes: &[i64],
    style: Style,
    location: &Location<'_>,
) -> Result<Instance> {
    let (plan, guards) = schedule(graph, sizes, &Machine::of(device, style))?;
    let numbers = guards.check(sizes).expect("a plan suits the sizes that it was made for");
    if *EXPLAINS {
        warn(format_args!("a new plan, at {location}\n{}", plan.describe(&numbers)));
    }
    let recipes = plan.steps.iter().filter_map(|step| match &step.task {
        Task::Launch { recipe, .. } => Some((key(device, recipe), recipe.clone())),
        _ => None,
    });
    let (machine, recipes) = ((device.index(), style), recipes.collect());
    let (graph, (kernels, embedded, is_missing)) = (Arc::new(graph.clone()), Default::default());
    let compiled =
        Arc::new(Compiled { machine, graph, plan, guards, recipes, kernels, embedded, is_missing });
    let evicted = PLANS.lock().insert(compiled.clone());
    // Releasing its kernels takes locks of the runtime.
    drop(evicted);
    Ok(Instance { compiled, numbers })
}

impl Plans {
    fn find(&mut self, machine: (usize, Style), graph: &Graph, sizes: &[i64]) -> Option<Instance> {
        let entries = self.by_graph.get_mut(graph)?;
        let mut own = entries.iter().enumerate().filter(|(_, entry)| entry.0.machine == machine);
        let (place, numbers) =
            own.find_map(|(place, entry)| Some((place, entry.0.guards.check(sizes)?)))?;
        self.time += 1;
        entries[place].1 = self.time;
        entries[..=place].rotate_right(1);
        Some(Instance { compiled: entries[0].0.clone(), numbers })
    }

    /// Gives the entry that had to go, if any.
    fn insert(&mut self, compiled: Arc<Compiled>) -> Option<Entry> {
        self.time += 1;
        let entries = self.by_graph.entry(compiled.graph.clone()).or_default();
        entries.insert(0, (compiled, self.time));
        if entries.len() > VARIANTS {
            return entries.pop();
        }
        if self.len < CAPACITY {
            self.len += 1;
            return None;
        }
        let oldest =
            self.by_graph.values_mut().min_by_key(|entries| entries.last().map(|entry| entry.1))?;
        let evicted = oldest.pop()?;
        if oldest.is_empty() {
            self.by_graph.remove(&evicted.0.graph);
        }
        Some(evicted)
    }
}

/// A device's index, and a hash of a recipe.
pub(super) type Key = (usize, u128);

/// What plans hold, so that they share it.
struct Shared<T>(Mutex<BTreeMap<Key, Weak<T>>>);

static KERNELS: Shared<Kernel> = Shared(Mutex::new(BTreeMap::new()));
static EMBEDDED: Shared<Embedded> = Shared(Mutex::new(BTreeMap::new()));

pub(super) fn key(device: &Device, recipe: &Recipe) -> Key {
    let mut hasher = Digest::default();
    recipe.hash(&mut hasher);
    (device.index(), hasher.finish128())
}

impl<T> Shared<T> {
    fn get(&self, key: Key) -> Option<Arc<T>> {
        self.0.lock().get(&key)?.upgrade()
    }

    fn insert(&self, key: Key, value: Arc<T>) -> Arc<T> {
        let mut all = self.0.lock();
        all.retain(|_, held| held.strong_count() > 0);
        all.insert(key, Arc::downgrade(&value));
        value
    }
}

impl Compiled {
    pub fn recipes(&self) -> &[(Key, Arc<Recipe>)] {
        &self.recipes
    }

    /// Whether the plan suits these sizes. `numbers` are its own for other sizes, and become those for
    /// these.
    #[inline]
    pub fn check(&self, sizes: &[i64], numbers: &mut [i64]) -> bool {
        numbers[..sizes.len()].copy_from_slice(sizes);
        self.guards.hold(numbers)
    }

    /// Fails if a launch would have more arguments than the device takes.
    pub fn check_arguments(&self, device: &Device) -> Result<()> {
        let check = |(_, recipe): &(Key, Arc<Recipe>)| {
            device.check_bytes(recipe.pass.name(), 0, 8 * generate::launch_words(recipe))
        };
        if self.is_loaded() { Ok(()) } else { self.recipes.iter().try_for_each(check) }
    }

    pub fn is_loaded(&self) -> bool {
        self.kernels.get().is_some()
    }

    #[inline]
    pub fn kernels(&self, device: &Device) -> Result<&[Arc<Kernel>]> {
        match self.kernels.get() {
            Some(kernels) => Ok(kernels),
            None => self.load(device).map(|loaded| &self.kernels.get_or_init(|| loaded)[..]),
        }
    }

    /// The kernels that no other plan holds compile side by side.
    #[cold]
    fn load(&self, device: &Device) -> Result<Vec<Arc<Kernel>>> {
        self.check_arguments(device)?;
        let launches = &self.recipes;
        let kernels: BTreeMap<_, _> =
            launches.iter().map(|(key, recipe)| (*key, (recipe, OnceLock::new()))).collect();
        let mut missing = Vec::new();
        for (&key, (recipe, loaded)) in &kernels {
            match KERNELS.get(key) {
                Some(kernel) => drop(loaded.set(Ok(kernel))),
                None => missing.push((key, recipe, loaded)),
            }
        }
        let _compiling = (!missing.is_empty()).then(profile::compiling);
        parallel::for_each(missing.len(), &|number| {
            let (key, recipe, loaded) = missing[number];
            loaded.get_or_init(|| load(device, recipe).map(|kernel| KERNELS.insert(key, kernel)));
        });
        launches.iter().map(|launch| kernels[&launch.0].1.wait().clone()).collect()
    }

    pub fn embedded(&self, device: &Device, recipe: &Arc<Recipe>) -> &Arc<Embedded> {
        self.embedded.get_or_init(|| {
            let key = key(device, recipe);
            EMBEDDED
                .get(key)
                .unwrap_or_else(|| EMBEDDED.insert(key, Arc::new(Embedded::new(recipe.clone()))))
        })
    }
}

fn load(device: &Device, recipe: &Recipe) -> Result<Arc<Kernel>> {
    let (source, info) = generate::kernel(recipe)?;
    device.load(&source, info)
}

/// The kernels of loops and series that were used last, latest first, each with its recipes.
static UNPLANNED: Mutex<Vec<(Vec<Key>, Arc<Kernel>)>> = Mutex::new(Vec::new());

/// A kernel of a loop or a series that has these recipes, and the number that it has for each.
pub(super) fn find_kernel(keys: &[Key]) -> Option<(Arc<Kernel>, Vec<u64>)> {
    let mut all = UNPLANNED.lock();
    let numbers = |own: &[Key]| {
        keys.iter().map(|key| Some(own.iter().position(|own| own == key)? as u64)).collect()
    };
    let (place, numbers) = all
        .iter()
        .enumerate()
        .find_map(|(place, own)| Option::zip(Some(place), numbers(&own.0)))?;
    all[..=place].rotate_right(1);
    Some((all[0].1.clone(), numbers))
}

/// Loads the kernel of a series with passes of these recipes, or else that of the one loop among them.
pub(super) fn load_kernel(
    device: &Device,
    recipes: &[(Key, Arc<Recipe>)],
) -> Result<(Arc<Kernel>, Vec<u64>)> {
    let _compiling = profile::compiling();
    let (keys, recipes): (Vec<_>, Vec<_>) = recipes.iter().cloned().unzip();
    let kernel = match recipes[0].schedule {
        Schedule::Sweeps(_) => load(device, &recipes[0]),
        _ => {
            generate::series_kernel(&recipes).and_then(|(source, info)| device.load(&source, info))
        }
    }?;
    let mut all = UNPLANNED.lock();
    all.insert(0, (keys, kernel.clone()));
    let evicted = (all.len() > MOST_UNPLANNED).then(|| all.pop());
    drop((all, evicted));
    Ok((kernel, (0..recipes.len() as u64).collect()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::element::Scalar;
    use crate::fusion::graph::{Kind, Ty};
    use crate::fusion::statement::Statement;

    /// The plan of reading `rank` axes of this length.
    fn compiled(rank: usize, len: usize) -> Arc<Compiled> {
        let (device, ty) = (Device::cpu(), Ty::Scalar(Scalar::I64));
        let (mut statement, mut shape) = (Statement::new(&device), vec![1; rank]);
        shape[0] = len;
        let counter = statement.node(ty, Kind::Counter, &shape, &vec![1; 1 + rank], &[]);
        statement.update(counter, counter);
        plan(&device, &statement.graph, &statement.sizes, Style::Fitted, Location::caller())
            .unwrap()
            .compiled
            .clone()
    }

    #[test]
    fn only_the_plans_in_use_are_kept() {
        rocarray_tests::alone(|| {
            let [busy, idle] = [1, 2].map(|rank| Arc::downgrade(&compiled(rank, 5)));
            for rank in 3..CAPACITY + RECENT {
                assert!(idle.strong_count() > 0 || rank > CAPACITY, "{rank}");
                compiled(rank, 5);
                assert!(Arc::ptr_eq(&compiled(1, rank), &busy.upgrade().unwrap()));
            }
            assert_eq!(idle.strong_count(), 0);
            assert_eq!(PLANS.lock().by_graph.values().map(Vec::len).sum::<usize>(), CAPACITY);
        });
    }
}
