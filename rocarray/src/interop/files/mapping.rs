//! Converts elements between two layouts of one type: a file's and an array's.

use std::slice;

use super::dtype::{Dtype, Field, path_to};
use crate::base::element::Scalar;

/// What the bytes of some numbers need after a copy.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Repair {
    None,
    /// A reversal of each group of so many.
    Swap(usize),
    /// A limit of 1. NumPy takes any byte but 0 for true, and image masks have 255.
    Bool,
}

impl Repair {
    fn apply(self, bytes: &mut [u8]) {
        match self {
            Self::None => {}
            Self::Swap(size) => bytes.chunks_exact_mut(size).for_each(<[u8]>::reverse),
            Self::Bool => bytes.iter_mut().for_each(|byte| *byte = (*byte).min(1)),
        }
    }
}

/// Numbers that lie side by side in both layouts: their offset in each, and their bytes.
#[derive(Clone, Copy)]
struct Run {
    from: usize,
    to: usize,
    len: usize,
    repair: Repair,
}

impl Run {
    fn moved(self, from: usize, to: usize) -> Self {
        Self { from: self.from + from, to: self.to + to, ..self }
    }
}

pub(super) struct Mapping {
    /// They cover each number once, and no padding.
    runs: Vec<Run>,
    pub from_size: usize,
    pub to_size: usize,
}

impl Mapping {
    /// Pairs fields by name. The error describes `from`, and names the first field that differs.
    pub fn new(from: &Dtype, to: &Dtype) -> Result<Self, String> {
        let mut runs = runs(from, to, "")?;
        runs.dedup_by(|next, run| {
            let follows = (next.from, next.to) == (run.from + run.len, run.to + run.len);
            let joins = follows && next.repair == run.repair;
            run.len += if joins { next.len } else { 0 };
            joins
        });
        Ok(Self { runs, from_size: from.size(), to_size: to.size() })
    }

    /// The `count` elements at `start` in the second layout, with zeros for padding. They stay in
    /// place if no number moves, and are otherwise put in `spare`, which only this mapping may fill.
    ///
    /// # Safety
    /// `start` must be the only way to those elements during `'a`. Only their padding may be
    /// uninitialised.
    pub unsafe fn convert<'a>(
        &self,
        start: *mut u8,
        count: usize,
        spare: &'a mut Vec<u8>,
    ) -> &'a [u8] {
        if let [run] = self.runs[..]
            && [self.from_size, self.to_size] == [run.len; 2]
        {
            // SAFETY: the run covers the whole element, so there is no padding.
            let bytes = unsafe { slice::from_raw_parts_mut(start, count * run.len) };
            run.repair.apply(bytes);
            return bytes;
        }
        spare.resize(count * self.to_size, 0);
        for index in 0..count {
            for run in &self.runs {
                let run = run.moved(index * self.from_size, index * self.to_size);
                let target = &mut spare[run.to..][..run.len];
                // SAFETY: a run lies within its element, and has no padding.
                target.copy_from_slice(unsafe {
                    slice::from_raw_parts(start.add(run.from), run.len)
                });
                run.repair.apply(target);
            }
        }
        spare
    }
}

/// The runs of the field at `path`, or of the whole element if that is empty.
fn runs(from: &Dtype, to: &Dtype, path: &str) -> Result<Vec<Run>, String> {
    match (from, to) {
        (
            Dtype::Number { number, is_swapped },
            Dtype::Number { number: wanted, is_swapped: is_wanted_swapped },
        ) if number == wanted => {
            let repair = match number.part {
                Scalar::Bool => Repair::Bool,
                part if is_swapped != is_wanted_swapped => Repair::Swap(part.size()),
                _ => Repair::None,
            };
            Ok(vec![Run { from: 0, to: 0, len: number.size(), repair }])
        }
        (Dtype::Array(from, len), Dtype::Array(to, wanted)) if len == wanted => {
            let (one, from_size, to_size) = (runs(from, to, path)?, from.size(), to.size());
            let at =
                |index| one.iter().map(move |run| run.moved(index * from_size, index * to_size));
            Ok((0..*len).flat_map(at).collect())
        }
        (Dtype::Record { fields: from, .. }, Dtype::Record { fields: to, .. }) => {
            runs_of_fields(from, to, path)
        }
        _ if !path.is_empty() => Err(format!("its field `{path}` holds `{from}`, not `{to}`")),
        (Dtype::Unshared(_), _) => Err(format!("it holds `{from}`, which no array can hold")),
        (Dtype::Number { .. }, Dtype::Number { .. }) => {
            Err(format!("it holds `{from}`, not `{to}`; load it as that, then cast"))
        }
        _ => Err(format!("it holds `{from}`, not `{to}`")),
    }
}

fn runs_of_fields(from: &[Field], to: &[Field], path: &str) -> Result<Vec<Run>, String> {
    let mut all = Vec::new();
    for wanted in to {
        let path = path_to(path, wanted);
        let Some(found) = from.iter().find(|found| found.name == wanted.name) else {
            let names = Vec::from_iter(from.iter().map(|found| &found.name));
            return Err(format!("it has no field `{path}`, only {names:?}"));
        };
        let own = runs(&found.dtype, &wanted.dtype, &path)?;
        all.extend(own.iter().map(|run| run.moved(found.offset, wanted.offset)));
    }
    match from.iter().find(|found| to.iter().all(|wanted| wanted.name != found.name)) {
        Some(extra) => Err(format!("the struct lacks its field `{}`", path_to(path, extra))),
        None => Ok(all),
    }
}
