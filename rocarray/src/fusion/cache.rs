//! The plans that were used last. A kernel lives as long as a plan or queued work holds it.

use std::collections::{BTreeMap, HashMap};
use std::hash::{BuildHasherDefault, Hash, Hasher};
use std::panic::Location;
use std::sync::{Arc, LazyLock, OnceLock, Weak};

use parking_lot::Mutex;

use super::generate::{self, Reader};
use super::graph::Graph;
use super::plan::{Plan, Task};
use super::recipe::Recipe;
use super::schedule::{Machine, schedule};
use super::size::Guards;
use super::statement::Statement;
use crate::runtime::{Kernel, is_set, parallel, warn};
use crate::{Device, Result};

/// The most plans in all, and for one graph.
const CAPACITY: usize = 512;
const VARIANTS: usize = 64;

pub(super) struct Compiled {
    pub plan: Plan,
    guards: Guards,
    /// For each step that is a launch, in order.
    kernels: OnceLock<Vec<Arc<Kernel>>>,
    reader: OnceLock<Arc<Reader>>,
}

/// A plan with its numbers for some sizes, which they start with.
pub(super) struct Instance {
    pub compiled: Arc<Compiled>,
    pub numbers: Vec<i64>,
}

struct Entry {
    device: usize,
    /// The plan's last use, and when that was.
    instance: Arc<Instance>,
    time: u64,
}

struct Plans {
    /// Each list has its most recent entry first.
    by_graph: HashMap<Graph, Vec<Entry>, BuildHasherDefault<WordHasher>>,
    len: usize,
    time: u64,
}

static PLANS: Mutex<Plans> = Mutex::new(Plans {
    by_graph: HashMap::with_hasher(BuildHasherDefault::new()),
    len: 0,
    time: 0,
});

/// Whether each new plan is printed.
static EXPLAINS: LazyLock<bool> = LazyLock::new(|| is_set("ROCARRAY_EXPLAIN"));

#[inline]
pub(super) fn plan(statement: &Statement<'_>, location: &Location<'_>) -> Result<Arc<Instance>> {
    let found = PLANS.lock().find(statement);
    found.map_or_else(|| plan_anew(statement, location), Ok)
}

#[cold]
fn plan_anew(statement: &Statement<'_>, location: &Location<'_>) -> Result<Arc<Instance>> {
    let (plan, guards) =
        schedule(&statement.graph, &statement.sizes, &Machine::of(statement.device))?;
    let numbers =
        guards.check(&statement.sizes).expect("a plan suits the sizes that it was made for");
    if *EXPLAINS {
        warn(format_args!("a new plan, at {location}\n{}", plan.describe(&numbers)));
    }
    let compiled =
        Arc::new(Compiled { plan, guards, kernels: OnceLock::new(), reader: OnceLock::new() });
    let instance = Arc::new(Instance { compiled, numbers });
    let evicted = PLANS.lock().insert(statement, instance.clone());
    // Releasing its kernels takes locks of the runtime.
    drop(evicted);
    Ok(instance)
}

impl Plans {
    #[inline]
    fn find(
        &mut self,
        Statement { device, graph, sizes, .. }: &Statement<'_>,
    ) -> Option<Arc<Instance>> {
        let entries = self.by_graph.get_mut(graph)?;
        let is_repeated = |entry: &Entry| {
            entry.device == device.index() && entry.instance.numbers.starts_with(sizes)
        };
        let place = entries.iter().position(is_repeated).or_else(|| {
            let mut own =
                entries.iter_mut().enumerate().filter(|(_, entry)| entry.device == device.index());
            own.find_map(|(place, entry)| {
                let numbers = entry.instance.compiled.guards.check(sizes)?;
                entry.instance =
                    Arc::new(Instance { compiled: entry.instance.compiled.clone(), numbers });
                Some(place)
            })
        })?;
        if place > 0 {
            entries[..=place].rotate_right(1);
        }
        self.time += 1;
        entries[0].time = self.time;
        Some(entries[0].instance.clone())
    }

    /// Gives the entry that had to go, if any.
    fn insert(&mut self, statement: &Statement<'_>, instance: Arc<Instance>) -> Option<Entry> {
        self.time += 1;
        let entries = self.by_graph.entry(statement.graph.clone()).or_default();
        entries.insert(0, Entry { device: statement.device.index(), instance, time: self.time });
        if entries.len() > VARIANTS {
            return entries.pop();
        }
        if self.len < CAPACITY {
            self.len += 1;
            return None;
        }
        let oldest =
            self.by_graph.values_mut().min_by_key(|entries| entries.last().map(|entry| entry.time));
        let evicted = oldest.and_then(Vec::pop);
        self.by_graph.retain(|_, entries| !entries.is_empty());
        evicted
    }
}

/// What plans hold, by device and by a hash of the recipe, so that they share it.
struct Shared<T>(Mutex<BTreeMap<(usize, u128), Weak<T>>>);

static KERNELS: Shared<Kernel> = Shared(Mutex::new(BTreeMap::new()));
static READERS: Shared<Reader> = Shared(Mutex::new(BTreeMap::new()));

fn key(device: &Device, recipe: &Recipe) -> (usize, u128) {
    let mut hasher = xxhash_rust::xxh3::Xxh3Default::new();
    recipe.hash(&mut hasher);
    (device.index(), hasher.digest128())
}

impl<T> Shared<T> {
    fn get(&self, key: (usize, u128)) -> Option<Arc<T>> {
        self.0.lock().get(&key)?.upgrade()
    }

    fn insert(&self, key: (usize, u128), value: Arc<T>) -> Arc<T> {
        let mut all = self.0.lock();
        all.retain(|_, held| held.strong_count() > 0);
        all.insert(key, Arc::downgrade(&value));
        value
    }
}

impl Compiled {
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
        let launches = self.plan.steps.iter().filter_map(|step| match &step.task {
            Task::Launch { recipe, .. } => Some((key(device, recipe), &**recipe)),
            _ => None,
        });
        let launches: Vec<_> = launches.collect();
        let kernels: BTreeMap<_, _> =
            launches.iter().map(|&(key, recipe)| (key, (recipe, OnceLock::new()))).collect();
        let mut missing = Vec::new();
        for (&key, (recipe, loaded)) in &kernels {
            match KERNELS.get(key) {
                Some(kernel) => drop(loaded.set(Ok(kernel))),
                None => missing.push((key, recipe, loaded)),
            }
        }
        parallel::for_each(missing.len(), &|number| {
            let (key, recipe, loaded) = missing[number];
            loaded.get_or_init(|| load(device, recipe).map(|kernel| KERNELS.insert(key, kernel)));
        });
        launches.iter().map(|launch| kernels[&launch.0].1.wait().clone()).collect()
    }

    pub fn reader(&self, device: &Device, recipe: &Arc<Recipe>) -> &Arc<Reader> {
        self.reader.get_or_init(|| {
            let key = key(device, recipe);
            READERS
                .get(key)
                .unwrap_or_else(|| READERS.insert(key, Arc::new(Reader::new(recipe.clone()))))
        })
    }
}

fn load(device: &Device, recipe: &Recipe) -> Result<Arc<Kernel>> {
    device.check_bytes(recipe.pass.name(), 0, 8 * generate::launch_words(recipe))?;
    let (source, info) = generate::kernel(recipe)?;
    device.load(&source, info)
}

/// A graph is many small words and is hashed for every statement, where the default hasher would show.
#[derive(Default)]
struct WordHasher(u64);

impl Hasher for WordHasher {
    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        let (words, rest) = bytes.as_chunks();
        for &word in words {
            self.write_u32(u32::from_ne_bytes(word));
        }
        for &byte in rest {
            self.write_u64(byte.into());
        }
    }

    #[inline]
    fn write_u8(&mut self, byte: u8) {
        self.write_u64(byte.into());
    }

    #[inline]
    fn write_u32(&mut self, word: u32) {
        self.write_u64(word.into());
    }

    #[inline]
    fn write_u64(&mut self, word: u64) {
        self.0 = self.0.rotate_left(5).wrapping_add(word);
    }

    #[inline]
    fn write_usize(&mut self, word: usize) {
        self.write_u64(word as u64);
    }

    #[inline]
    fn finish(&self) -> u64 {
        (self.0 ^ self.0 >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(26)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::element::Scalar;
    use crate::fusion::{Kind, Ty};

    /// The plan of reading `rank` axes of this length.
    fn compiled(rank: usize, len: usize) -> Arc<Compiled> {
        let (device, ty) = (Device::cpu(), Ty::Scalar(Scalar::I64));
        let (mut statement, mut shape) = (Statement::new(&device), vec![1; rank]);
        shape[0] = len;
        let counter = statement.node(ty, Kind::Counter, &shape, &vec![1; 1 + rank], &[]);
        statement.update(counter, counter);
        plan(&statement, Location::caller()).unwrap().compiled.clone()
    }

    #[test]
    fn only_the_plans_in_use_are_kept() {
        rocarray_tests::alone(|| {
            let [busy, idle] = [1, 2].map(|rank| Arc::downgrade(&compiled(rank, 5)));
            for rank in 3..CAPACITY + 9 {
                compiled(rank, 5);
                assert!(Arc::ptr_eq(&compiled(1, rank), &busy.upgrade().unwrap()));
                assert_eq!(idle.strong_count() > 0, rank <= CAPACITY, "{rank}");
            }
            assert_eq!(PLANS.lock().by_graph.values().map(Vec::len).sum::<usize>(), CAPACITY);
        });
    }
}
