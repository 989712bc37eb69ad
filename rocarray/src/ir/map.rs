//! A map that is cheap to copy at a branch and to merge where branches meet.
//!
//! It is a radix tree whose copies share their nodes. A copy takes constant time, and a merge skips
//! every subtree that the two sides share, so it costs only as much as they differ.

use std::array;
use std::rc::Rc;

const BITS: u32 = 3;
const WIDTH: usize = 1 << BITS;

/// `None` stands for a subtree without entries.
type Link<T> = Option<Rc<Node<T>>>;

#[derive(Clone)]
enum Node<T> {
    Value(T),
    Branch([Link<T>; WIDTH]),
}

/// What is known about each of some small integers. A key without an entry is one of which nothing
/// is known.
#[derive(Clone)]
pub(super) struct Map<T> {
    root: Link<T>,
    levels: u32,
}

impl<T: Copy + PartialEq> Map<T> {
    /// An empty map for the keys below `len`.
    pub fn new(len: usize) -> Self {
        Self { root: None, levels: len.max(1).next_power_of_two().ilog2().div_ceil(BITS) }
    }

    pub fn get(&self, key: usize) -> Option<T> {
        let (mut node, mut level) = (self.root.as_deref()?, self.levels);
        loop {
            match node {
                Node::Value(value) => return Some(*value),
                Node::Branch(children) => {
                    level -= 1;
                    node = children[digit(key, level)].as_deref()?;
                }
            }
        }
    }

    pub fn set(&mut self, key: usize, value: Option<T>) {
        if self.get(key) == value {
            return;
        }
        let mut link = &mut self.root;
        for level in (0..self.levels).rev() {
            let node = link.get_or_insert_with(|| Rc::new(Node::Branch(Default::default())));
            let Node::Branch(children) = Rc::make_mut(node) else {
                unreachable!("values lie only below the last level");
            };
            link = &mut children[digit(key, level)];
        }
        *link = value.map(|value| Rc::new(Node::Value(value)));
    }
}

fn digit(key: usize, level: u32) -> usize {
    (key >> (BITS * level)) % WIDTH
}

/// What holds on all of the paths that have reached one point so far.
#[derive(Clone)]
pub(super) struct Join<T> {
    merged: Map<T>,
    /// The latest path's map. The next path most likely differs little from it, however far both
    /// have moved from the first.
    latest: Link<T>,
}

/// What holds if either of two values does, or `None` if that is nothing. It must return its first
/// operand if the second has been merged into that before.
pub(super) type Either<T> = fn(T, T) -> Option<T>;

impl<T: Copy + PartialEq> Join<T> {
    /// Adds a path to a join, which is `None` until the first.
    pub fn add(join: &mut Option<Self>, path: Map<T>, either: Either<T>) {
        match join {
            None => *join = Some(Self { latest: path.root.clone(), merged: path }),
            Some(Self { merged, latest }) => {
                merged.root = merge(&merged.root, &path.root, latest, either);
                *latest = path.root;
            }
        }
    }

    pub fn finish(self) -> Map<T> {
        self.merged
    }
}

fn is_same<T>(a: &Link<T>, b: &Link<T>) -> bool {
    a.as_ref().map(Rc::as_ptr) == b.as_ref().map(Rc::as_ptr)
}

/// Merges `new` into `old`, into which `seen` has been merged. The result shares what it can.
fn merge<T: Copy + PartialEq>(
    old: &Link<T>,
    new: &Link<T>,
    seen: &Link<T>,
    either: Either<T>,
) -> Link<T> {
    if is_same(new, old) || is_same(new, seen) {
        return old.clone();
    }
    match (old.as_deref()?, new.as_deref()?) {
        (&Node::Value(a), &Node::Value(b)) => match either(a, b)? {
            value if value == b => new.clone(),
            value if value == a => old.clone(),
            value => Some(Rc::new(Node::Value(value))),
        },
        (Node::Branch(a), Node::Branch(b)) => {
            let children: [_; WIDTH] = array::from_fn(|at| match seen.as_deref() {
                Some(Node::Branch(seen)) => merge(&a[at], &b[at], &seen[at], either),
                _ => merge(&a[at], &b[at], &None, either),
            });
            let equals =
                |other: &[_; WIDTH]| children.iter().zip(other).all(|(x, y)| is_same(x, y));
            if children.iter().all(Option::is_none) {
                None
            } else if equals(b) {
                new.clone()
            } else if equals(a) {
                old.clone()
            } else {
                Some(Rc::new(Node::Branch(children)))
            }
        }
        _ => unreachable!("both maps have the same levels"),
    }
}

#[cfg(test)]
mod tests {
    use rocarray_tests::Random;

    use super::*;

    #[test]
    fn joins_agree_with_plain_vectors() {
        let rules: [Either<usize>; 2] = [|a, b| Some(a.max(b)), |a, b| (a == b).then_some(a)];
        let mut random = Random(1);
        for (len, either) in [1, 2, 8, 9, 65, 600].into_iter().flat_map(|n| rules.map(|r| (n, r))) {
            let (mut map, mut plain) = (Map::new(len), vec![Some(0); len]);
            (0..len).for_each(|key| map.set(key, Some(0)));
            let (mut join, mut expected) = (None, plain.clone());
            Join::add(&mut join, map.clone(), either);
            for _ in 0..200 {
                let (key, value) = (random.below(len), random.below(6).checked_sub(1));
                map.set(key, value);
                plain[key] = value;
                if random.below(3) == 0 {
                    Join::add(&mut join, map.clone(), either);
                    for (old, new) in expected.iter_mut().zip(&plain) {
                        *old = old.zip(*new).and_then(|(a, b)| either(a, b));
                    }
                }
                let merged = join.clone().unwrap().finish();
                assert!((0..len).all(|key| map.get(key) == plain[key]));
                assert!((0..len).all(|key| merged.get(key) == expected[key]));
            }
        }
    }
}
