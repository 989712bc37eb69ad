//! Removes the tests of flags that `Option`s and their kin leave behind once they are inlined.
//!
//! NVIDIA's compiler keeps such tests wherever lanes may differ, and the prover loses what it knew of a
//! path at the join before them. Both passes here expect a simplified program.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::outline::Outline;
use super::{
    BOOL, BinOp, Block, Label, Op, Program, Stmt, Temp, contains, edit_blocks, nesting, walk,
};

/// How many statements a path is followed for, in each direction.
const MAX_PATH: usize = 96;
/// A loop with more statements gains too little to have its first iteration copied.
const MAX_PEELED: usize = 192;
/// Each round follows the paths that the one before has joined.
const MAX_ROUNDS: usize = 3;

/// A path from the last statement of a block to the end of a region.
struct Shortcut {
    /// What it runs on the way.
    passed: Block,
    label: Label,
    /// The regions that must begin sooner to enclose its start, and by how many statements.
    widenings: Vec<(Label, usize)>,
}

/// The program as a graph, for following paths.
struct Paths<'a> {
    program: &'a Program,
    outline: Outline<'a>,
    plain: Vec<bool>,
    /// By position, that of the region or loop around it.
    parents: Vec<Option<usize>>,
    /// By position, the statement's index in its block.
    indices: Vec<usize>,
    /// By temporary, the last position that reads it.
    last_reads: Vec<usize>,
}

impl Program {
    /// Sends each path that has just set a flag straight to where the test of that flag would.
    pub fn thread_jumps(&mut self) {
        // Lanes must meet where the source has them meet.
        if self.waves {
            return;
        }
        for _ in 0..MAX_ROUNDS {
            let mut shortcuts = Paths::of(self).shortcuts();
            if shortcuts.is_empty() {
                return;
            }
            let mut body = std::mem::take(&mut self.body);
            let mut widenings = vec![0; self.labels];
            for &(label, count) in shortcuts.values().flat_map(|shortcut| &shortcut.widenings) {
                widenings[label.0] = count.max(widenings[label.0]);
            }
            edit_blocks(&mut body, |block| {
                let last = block.last().map(std::ptr::from_ref);
                if let Some(Shortcut { passed, label, .. }) =
                    last.and_then(|last| shortcuts.remove(&last))
                {
                    block.pop_if(|last| matches!(last, Stmt::Break { when: None, .. }));
                    block.extend(self.copy(&passed, &mut Renaming::default()));
                    block.push(Stmt::Break { label, when: None });
                }
            });
            edit_blocks(&mut body, |block| widen_regions(block, &mut widenings));
            self.set_body(body);
        }
    }

    /// Takes a body whose regions have changed, numbers their labels from the outside in, and simplifies.
    fn set_body(&mut self, mut body: Block) {
        let (mut numbers, mut count) = (vec![0; self.labels], 0);
        walk(&body, &mut |statement| {
            if let Stmt::Region(label, _) = statement {
                (numbers[label.0], count) = (count, count + 1);
            }
        });
        edit_blocks(&mut body, |block| {
            for statement in block {
                if let Stmt::Region(label, _) | Stmt::Break { label, .. } = statement {
                    label.0 = numbers[label.0];
                }
            }
        });
        (self.labels, self.depth, self.body) = (count, nesting::depth(&body), body);
        self.simplify();
    }

    /// Runs the first iteration apart in each short loop that reads a flag and leaves it true, as `reduce`
    /// and `min_by` do with their `Option`. The other iterations then need no test of it.
    pub fn peel_loops(&mut self) {
        let (plain, mut body) = (self.plain_variables(), std::mem::take(&mut self.body));
        let mut peeled = HashSet::new();
        edit_blocks(&mut body, |block| {
            for statement in block {
                if let Stmt::Count { counter, step: None, unroll: None, body, .. } = statement
                    && !peeled.contains(counter)
                    && let Some(flag) = self.carried_flag(body, &plain)
                {
                    peeled.insert(*counter);
                    self.peel(statement, flag);
                }
            }
        });
        if peeled.is_empty() { self.body = body } else { self.set_body(body) }
    }

    /// If a loop's body is short and always runs to its end: a flag that it reads, and always leaves true.
    fn carried_flag(&self, body: &[Stmt], plain: &[bool]) -> Option<Temp> {
        let meets = |op: &Op| op.is_wave() || matches!(op, Op::Barrier(..));
        if contains(body, &Stmt::is_loop) || self.defines(body, meets) {
            return None;
        }
        let (mut labels, mut size, mut stays) = (HashSet::new(), 0, true);
        let (mut flags, mut changed) = (BTreeMap::<Temp, Vec<Temp>>::new(), HashSet::new());
        walk(body, &mut |statement| {
            size += usize::from(!matches!(statement, Stmt::Line(_)));
            match *statement {
                Stmt::Region(label, _) => _ = labels.insert(label),
                Stmt::Break { label, .. } => stays &= labels.contains(&label),
                Stmt::Store { address, value } if self.constant(value) != Some(1) => {
                    changed.insert(address);
                }
                Stmt::Define(temp) if *self.ty(temp) == BOOL => match *self.op(temp) {
                    Op::Load(flag) if plain[flag.0] => flags.entry(flag).or_default().push(temp),
                    _ => {}
                },
                _ => {}
            }
        });
        if !stays || size > MAX_PEELED {
            return None;
        }
        flags.retain(|flag, _| !changed.contains(flag));
        let ends_true =
            |&flag: &Temp| self.sets((flag, &flags[&flag]), body, false, &mut HashSet::new());
        flags.keys().copied().find(ends_true)
    }

    /// Whether a flag that `block` never clears is true on every path to the block's end. `loads` are the
    /// block's own of it. `doubtful` collects the labels that a path may break to while it is false.
    fn sets(
        &self,
        (flag, loads): (Temp, &[Temp]),
        block: &[Stmt],
        mut is_set: bool,
        doubtful: &mut HashSet<Label>,
    ) -> bool {
        let is_flag = |temp| loads.contains(&temp);
        for statement in block {
            match *statement {
                Stmt::Store { address, .. } => is_set |= address == flag,
                Stmt::Region(label, ref body) => {
                    is_set = self.sets((flag, loads), body, is_set, doubtful)
                        && !doubtful.contains(&label);
                }
                Stmt::Break { label, when } => {
                    if !is_set && !when.is_some_and(is_flag) {
                        doubtful.insert(label);
                    }
                    is_set |=
                        when.is_none_or(|test| matches!(*self.op(test), Op::Not(a) if is_flag(a)));
                }
                _ => {}
            }
        }
        is_set
    }

    /// Makes a counted loop into `if start < end { first iteration; the others }`.
    fn peel(&mut self, statement: &mut Stmt, flag: Temp) {
        let Stmt::Count { counter, start, end, ref mut body, .. } = *statement else { return };
        let mut body = std::mem::take(body);
        let (label, ty, mut block) = (self.add_label(), self.ty(start).clone(), Block::new());
        let is_empty = self.append(BOOL, Op::Binary(BinOp::Ge, start, end), &mut block);
        block.push(Stmt::Break { label, when: Some(is_empty) });
        let mut first = Renaming::default();
        first.temps.insert(counter, start);
        block.extend(self.copy(&body, &mut first));
        let one = self.add(ty.clone(), Op::Constant(1));
        let start = self.append(ty, Op::Binary(BinOp::Add, start, one), &mut block);
        let value = self.add(BOOL, Op::Constant(1));
        body.insert(0, Stmt::Store { address: flag, value });
        block.push(Stmt::Count { counter, start, end, step: None, body, unroll: None });
        *statement = Stmt::Region(label, block);
    }

    fn add_label(&mut self) -> Label {
        self.labels += 1;
        Label(self.labels - 1)
    }

    /// A short block without loops, with new temporaries and labels for those that it defines.
    fn copy(&mut self, block: &[Stmt], names: &mut Renaming) -> Block {
        let mut copies = Block::new();
        for statement in block {
            let mut copy = match *statement {
                Stmt::Define(temp) => {
                    let mut op = self.op(temp).clone();
                    op.rename(|operand| names.apply(operand));
                    let copy = self.add(self.ty(temp).clone(), op);
                    self.temps[copy.0].space = self.space(temp);
                    names.temps.insert(temp, copy);
                    Stmt::Define(copy)
                }
                Stmt::Region(label, ref body) => {
                    let copy = self.add_label();
                    names.labels.insert(label, copy);
                    Stmt::Region(copy, self.copy(body, names))
                }
                Stmt::Break { label, when } => {
                    Stmt::Break { label: *names.labels.get(&label).unwrap_or(&label), when }
                }
                _ => statement.clone(),
            };
            copy.uses().into_iter().for_each(|temp| names.apply(temp));
            copies.push(copy);
        }
        copies
    }
}

/// Moves into each region as many of the statements before it as `widenings` has for its label.
fn widen_regions(block: &mut Block, widenings: &mut [usize]) {
    // For each statement that is back in the block, the index of the last one that it stands for.
    let mut indices = Vec::new();
    for (index, mut statement) in std::mem::take(block).into_iter().enumerate() {
        if let Stmt::Region(label, body) = &mut statement {
            let first = index.saturating_sub(std::mem::take(&mut widenings[label.0]));
            indices.truncate(indices.partition_point(|&earlier| earlier < first));
            body.splice(0..0, block.drain(indices.len()..));
        }
        indices.push(index);
        block.push(statement);
    }
}

#[derive(Default)]
struct Renaming {
    temps: HashMap<Temp, Temp>,
    labels: HashMap<Label, Label>,
}

impl Renaming {
    fn apply(&self, temp: &mut Temp) {
        *temp = *self.temps.get(temp).unwrap_or(temp);
    }
}

impl<'a> Paths<'a> {
    fn of(program: &'a Program) -> Self {
        let (outline, plain) = (Outline::of(program), program.plain_variables());
        let (mut parents, mut indices, mut open) = (Vec::new(), Vec::new(), Vec::<usize>::new());
        let mut last_reads = vec![0; program.temps.len()];
        for (position, entry) in outline.entries.iter().enumerate() {
            indices.push(open.get(entry.depth).map_or(0, |&sibling| indices[sibling] + 1));
            open.truncate(entry.depth);
            parents.push(open.last().copied());
            open.push(position);
            program.inputs(entry.statement).iter().for_each(|temp| last_reads[temp.0] = position);
        }
        Self { program, outline, plain, parents, indices, last_reads }
    }

    /// By the address of the last statement of a block.
    fn shortcuts(&self) -> HashMap<*const Stmt, Shortcut> {
        let entries = &self.outline.entries;
        let shortcut = |from: usize| {
            let parent = self.parents[from].filter(|&parent| entries[parent].end == from + 1)?;
            let region = match *entries[from].statement {
                Stmt::Break { label, when: None } => self.outline.region(label)?,
                Stmt::Store { .. } | Stmt::Line(_) => parent,
                _ => return None,
            };
            let known = self.constants_before(from, parent);
            let found = if known.is_empty() { None } else { self.follow(from, region, known) };
            Some((std::ptr::from_ref(entries[from].statement), found?))
        };
        (0..entries.len()).filter_map(shortcut).collect()
    }

    /// The constants that the last statements of a block, up to `last`, leave in plain variables.
    fn constants_before(&self, last: usize, parent: usize) -> HashMap<Temp, u64> {
        let run =
            (0..=last).rev().take(MAX_PATH).take_while(|&at| self.parents[at] == Some(parent));
        let mut stored = HashMap::new();
        for at in run {
            if let Stmt::Store { address, value } = *self.outline.entries[at].statement
                && self.plain[address.0]
            {
                stored.entry(address).or_insert(self.program.constant(value));
            }
        }
        stored.into_iter().filter_map(|(variable, bits)| Some((variable, bits?))).collect()
    }

    /// Runs the program from the end of `region`, for as long as `known` decides its branches and it only
    /// moves values. `known` holds the bits of both temporaries and variables.
    fn follow(
        &self,
        from: usize,
        region: usize,
        mut known: HashMap<Temp, u64>,
    ) -> Option<Shortcut> {
        let (program, entries) = (self.program, &self.outline.entries);
        let (mut at, mut scope) = (entries[region].end, Some(region));
        let (mut passed, mut best, mut has_decided) = (Block::new(), None, false);
        // The outermost region that has ended, of those around `from`.
        let mut left = region;
        // Code after the path's end must not need a temporary that it defines.
        let mut needed_until = 0;
        for _ in 0..MAX_PATH {
            if let Some(ended) = scope.filter(|&scope| entries[scope].end == at) {
                let Stmt::Region(label, _) = *entries[ended].statement else { break };
                left = left.min(ended);
                if has_decided && needed_until < at {
                    (best, has_decided) = (Some((passed.len(), label, ended, left)), false);
                }
                scope = self.parents[ended];
                continue;
            }
            let Some(statement) = entries.get(at).map(|entry| entry.statement) else { break };
            let bits = |temp| program.constant(temp).or(known.get(&temp).copied());
            at += 1;
            let (name, value) = match *statement {
                Stmt::Line(_) => continue,
                Stmt::Region(..) => {
                    scope = Some(at - 1);
                    continue;
                }
                Stmt::Break { label, when } => {
                    let Some(is_taken) = when.map_or(Some(1), bits) else { break };
                    has_decided |= when.is_some();
                    if is_taken == 1 {
                        scope = self.outline.region(label);
                        at = entries[scope?].end;
                    }
                    continue;
                }
                Stmt::Store { address, value } if self.plain[address.0] => (address, bits(value)),
                Stmt::Define(temp) => {
                    needed_until = needed_until.max(self.last_reads[temp.0]);
                    match *program.op(temp) {
                        Op::Load(variable) if self.plain[variable.0] => (temp, bits(variable)),
                        // These are too long to copy.
                        Op::Call(..) | Op::Binary(BinOp::Div | BinOp::Rem, ..) => break,
                        ref op if op.is_pure() => (temp, program.fold(temp, bits)),
                        _ => break,
                    }
                }
                _ => break,
            };
            passed.push(statement.clone());
            match value {
                Some(value) => known.insert(name, value),
                None => known.remove(&name),
            };
        }
        let (len, label, ended, left) = best?;
        passed.truncate(len);
        let entered = std::iter::successors(Some(ended), |&region| self.parents[region]);
        let widenings = entered.take_while(|&region| region > from).filter_map(|region| {
            let Stmt::Region(label, _) = *entries[region].statement else { return None };
            let is_sibling = self.parents[region] == self.parents[left];
            Some((
                label,
                if is_sibling { self.indices[region] - self.indices[left] } else { usize::MAX },
            ))
        });
        Some(Shortcut { passed, label, widenings: widenings.collect() })
    }
}
