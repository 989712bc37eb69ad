//! A thread's recent launches. A loop repeats its expressions on other buffers and scalars, and for
//! a small array, planning the pass again would take a good part of the whole time.

use super::WordHasher;
use crate::Result;
use crate::array::expr::node::{Kind, Node};
use crate::array::expr::op::Ty;
use crate::array::plan::{Program, work};
use crate::launch::arrays::RawView;
use crate::runtime::{Buffer, Kernel};
use smallvec::SmallVec;
use std::cell::RefCell;
use std::hash::Hasher;
use std::panic::Location;
use std::ptr;
use std::rc::Rc;
use std::sync::Arc;

const ENTRIES: usize = 64;
/// An assignment with a longer key is planned each time.
const KEY_WORDS: usize = 160;

thread_local! {
    static RECENT: RefCell<[Option<Rc<Entry>>; ENTRIES]> = const { RefCell::new([const { None }; ENTRIES]) };
}

/// A list of words that counts, but drops, what does not fit.
struct Key {
    words: [u64; KEY_WORDS],
    len: usize,
}

impl Default for Key {
    #[inline]
    fn default() -> Self {
        Self { words: [0; KEY_WORDS], len: 0 }
    }
}

impl Key {
    #[inline(always)]
    fn push(&mut self, word: u64) {
        if let Some(place) = self.words.get_mut(self.len) {
            *place = word;
        }
        self.len += 1;
    }

    /// `None` if a word was dropped.
    #[inline]
    fn whole(&self) -> Option<&[u64]> {
        self.words.get(..self.len)
    }
}

/// An assignment, split into what decides its plan and what does not.
#[derive(Default)]
pub(crate) struct Fingerprint<'a> {
    /// The device and the graph, with every layout and alignment, and which views share a buffer.
    key: Key,
    /// Each buffer once, the output's first.
    buffers: SmallVec<[&'a Buffer; 8]>,
    /// The words of each scalar once, in the order in which a plan meets them.
    scalars: SmallVec<[u64; 8]>,
    nodes: SmallVec<[*const Node<'a>; 16]>,
}

/// One launch that is a whole assignment.
pub(super) struct Launch<'l> {
    pub kernel: Arc<Kernel>,
    pub grid: [u32; 3],
    pub group: u32,
    pub args: &'l [u64],
}

struct Entry {
    key: Vec<u64>,
    kernel: Arc<Kernel>,
    grid: [u32; 3],
    group: u32,
    args: Vec<u64>,
    positions: usize,
    /// For each slot in memory: the argument with its address, its buffer, and its bytes into that.
    addresses: Vec<(usize, usize, u64)>,
}

fn place(key: &[u64]) -> usize {
    let mut hasher = WordHasher::default();
    key.iter().for_each(|&word| hasher.write_u64(word));
    hasher.finish() as usize % ENTRIES
}

impl<'a> Fingerprint<'a> {
    /// Describes the assignment of `root` to `out`, or gives `None` if it is too large.
    pub fn describe(&mut self, root: &'a Node<'a>, out: RawView<'a>) -> Option<&Self> {
        self.key.push(out.buffer.device().index() as u64);
        self.list(out.shape);
        self.view(out.buffer, out.offset, out.strides);
        self.node(root)?;
        self.key.whole()?;
        Some(self)
    }

    #[inline(always)]
    fn list(&mut self, numbers: &[usize]) {
        self.key.push(numbers.len() as u64);
        for &number in numbers {
            self.key.push(number as u64);
        }
    }

    #[inline(always)]
    fn view(&mut self, buffer: &'a Buffer, offset: usize, strides: &[isize]) {
        let number = self.number_of(buffer).unwrap_or_else(|| {
            self.buffers.push(buffer);
            self.buffers.len() - 1
        });
        self.key.push((number as u64) << 8 | (buffer.address() % 256));
        self.key.push(offset as u64);
        self.list(bytemuck::cast_slice(strides));
    }

    fn number_of(&self, buffer: &Buffer) -> Option<usize> {
        self.buffers.iter().position(|&known| ptr::eq(known, buffer))
    }

    /// Each kind of node starts with a number of its own, and each list with its length.
    fn node(&mut self, node: &'a Node<'a>) -> Option<()> {
        if let Some(earlier) = self.nodes.iter().position(|&known| ptr::eq(known, node)) {
            self.key.push((earlier as u64) << 8);
            return Some(());
        }
        self.key.whole()?;
        self.nodes.push(node);
        let ty = match node.ty {
            Ty::Scalar(scalar) => scalar as u64,
            Ty::Complex(part) => 32 + part as u64,
            Ty::Raw { size, align } => {
                u64::from(u32::try_from(size).ok()?) << 16 | u64::from(64 + align.ilog2())
            }
        };
        let head = |kind: u64| ty << 8 | kind;
        match &node.kind {
            Kind::Array { buffer, offset, strides } => {
                self.key.push(head(1));
                self.list(&node.shape);
                self.view(buffer, *offset, strides);
            }
            Kind::Counter(strides) => {
                self.key.push(head(2));
                self.list(&node.shape);
                self.list(bytemuck::cast_slice(strides));
            }
            Kind::Scalar(words) => {
                self.key.push(head(3));
                self.list(&node.shape);
                self.scalars.extend_from_slice(words);
                return Some(());
            }
            Kind::Apply(op) => {
                self.key.push(head(4));
                self.list(&op.key());
            }
            Kind::InsertAxis(axis) => {
                self.key.push(head(5));
                self.key.push(*axis as u64);
            }
            Kind::Reduce(reducer, axes) => {
                self.key.push(head(6));
                self.list(&reducer.key());
                self.list(axes);
            }
        }
        // An operation's key decides how many operands follow.
        node.operands().try_for_each(|operand| self.node(operand))
    }

    /// Keeps `launch`, which is all of `program`, the plan of this assignment.
    pub(super) fn remember(&self, program: &Program<'_>, launch: Launch<'_>) {
        let Launch { kernel, grid, group, args } = launch;
        // A plan that meets a scalar twice holds it twice.
        if program.scalars.len() != self.scalars.len() {
            return;
        }
        let words = 1 + program.axes.len();
        let first = args.len() - program.scalars.len().max(1) - program.slots.len() * words;
        let slots = program.slots.iter().enumerate();
        let addresses = slots.filter_map(|(index, slot)| {
            let (buffer, word) = (slot.buffer?, first + index * words);
            Some(
                self.number_of(buffer)
                    .map(|number| (word, number, slot.address - buffer.address())),
            )
        });
        let (Some(key), Some(addresses)) = (self.key.whole(), addresses.collect()) else { return };
        let (place, key, args, positions) =
            (place(key), key.to_vec(), args.to_vec(), program.positions());
        let entry = Rc::new(Entry { key, kernel, grid, group, args, positions, addresses });
        // A thread that is ending has nothing to gain.
        let _ = RECENT.try_with(|recent| recent.borrow_mut()[place] = Some(entry));
    }

    /// Queues the assignment, if one like it is remembered.
    ///
    /// # Safety
    /// As for [`run`](super::run), of the assignment's plan.
    pub unsafe fn repeat(&self, location: &'static Location<'static>) -> Option<Result<()>> {
        let key = self.key.whole()?;
        let entry = RECENT.try_with(|recent| recent.borrow()[place(key)].clone()).ok()??;
        if entry.key != key {
            return None;
        }
        let mut args = SmallVec::<[u64; 64]>::from_slice(&entry.args);
        for &(word, buffer, offset) in &entry.addresses {
            args[word] = self.buffers[buffer].address() + offset;
        }
        args[entry.args.len() - self.scalars.len()..].copy_from_slice(&self.scalars);
        let (writes, reads) = self.buffers.split_at(1);
        let work = work(entry.positions, reads, writes, location);
        // SAFETY: the keys agree, so planning again would give this kernel and these arguments.
        Some(unsafe { entry.kernel.launch(&work, entry.grid, [entry.group, 1, 1], 0, &mut args) })
    }
}
