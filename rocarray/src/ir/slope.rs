//! Chooses how one thread can run several work-items of a count launch.
//!
//! A thread with one small load in flight cannot keep memory busy. Several work-items in lockstep
//! can, and if their addresses are adjacent and aligned, their accesses merge into one.

use super::{BinOp, Facts, Id, Op, Program, Space, Stmt, Temp, contains, layout, walk};

/// Larger kernels are bound by arithmetic, and would only take longer to compile.
const MAX_STATEMENTS: usize = 256;
/// Several copies of a larger variable would not stay in registers.
const MAX_PRIVATE_BYTES: usize = 64;
/// The work-items of a thread whose accesses cannot be merged.
const STRIDED_ITEMS: usize = 4;
/// The modulus of [`Linear::residue`]: the most work-items that one thread takes.
const MODULUS: u64 = 16;

/// How each thread runs several work-items.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Coarsening {
    /// Work-items for each thread.
    pub items: usize,
    /// The addresses at which the accesses of a thread's work-items merge into one vector access. If
    /// there are any, those work-items have consecutive ids; if not, they are a group's width apart.
    pub vectors: Vec<Temp>,
    /// The strides of views that the generated code takes to be 1, as they are in this launch.
    pub unit_strides: Vec<Temp>,
}

/// An integer or an address, in elements, as a function of `global_id().x`.
#[derive(Clone, Copy)]
struct Linear {
    /// How much the value changes from one work-item to the next, if that is constant.
    slope: Option<i64>,
    /// The value modulo [`MODULUS`], if that is known, in the work-items whose `global_id().x` is a
    /// multiple of `MODULUS`. It tells whether an address is aligned for a vector access.
    residue: Option<u64>,
}

impl Program {
    /// Whether work-items can run in lockstep: the kernel is small, cannot fail, and has no loop and
    /// no effect other than plain stores.
    fn is_straight(&self, facts: &Facts) -> bool {
        let mut statements = 0;
        walk(&self.body, &mut |statement| {
            statements += usize::from(!matches!(statement, Stmt::Line(_)))
        });
        let variables = self.all().filter(|&temp| *self.op(temp) == Op::Variable);
        let largest = variables.map(|temp| layout::size(self.target(temp))).max();
        let obstacle = |statement: &Stmt| match statement {
            Stmt::Check { report, .. } => !facts.proved[*report],
            Stmt::Define(temp) => {
                self.op(*temp).has_effect() || matches!(self.op(*temp), Op::LoadWide(_))
            }
            other => {
                other.is_loop() || matches!(other, Stmt::Print { .. } | Stmt::StoreWide { .. })
            }
        };
        statements <= MAX_STATEMENTS
            && largest.unwrap_or(0) <= MAX_PRIVATE_BYTES
            && !contains(&self.body, &obstacle)
    }

    /// The coarsening for a launch, if one is possible and worth while. `leaves` holds the value of
    /// each argument.
    pub fn coarsening(&self, facts: &Facts, leaves: &[u64]) -> Option<Coarsening> {
        if !self.is_straight(facts) {
            return None;
        }
        let strides =
            self.arguments.iter().zip(leaves).filter(|(a, leaf)| a.inner_stride && **leaf == 1);
        let unit_strides: Vec<_> = strides.map(|(argument, _)| argument.temp).collect();
        let forms = self.linear_forms(leaves, &unit_strides);
        let mut moving = Vec::new();
        walk(&self.body, &mut |statement| {
            let address = match *statement {
                Stmt::Store { address, .. } => address,
                Stmt::Define(temp) if matches!(self.op(temp), Op::Load(_)) => {
                    self.op(temp).operands()[0]
                }
                _ => return,
            };
            let global = matches!(self.space(address), Space::ReadOnly | Space::Global);
            if global && forms[address.0].slope != Some(0) {
                moving.push(address);
            }
        });
        let sizes = || moving.iter().map(|&address| layout::size(self.target(address)));
        let widest = sizes().max().filter(|widest| (1..16).contains(widest))?;
        let items = 16 / widest.next_power_of_two();
        let merges = |address: &Temp| {
            let Linear { slope, residue } = forms[address.0];
            slope == Some(1) && residue.is_some_and(|residue| residue % items as u64 == 0)
        };
        Some(if sizes().all(usize::is_power_of_two) && moving.iter().all(merges) {
            Coarsening { items, vectors: moving, unit_strides }
        } else {
            Coarsening { items: STRIDED_ITEMS, vectors: Vec::new(), unit_strides: Vec::new() }
        })
    }

    /// The form of each temporary. Only 64-bit arithmetic is followed, because it wraps as addresses
    /// do; a narrower sum could wrap between two work-items.
    fn linear_forms(&self, leaves: &[u64], unit_strides: &[Temp]) -> Vec<Linear> {
        let mut forms = vec![Linear { slope: None, residue: None }; self.temps.len()];
        for temp in self.in_order() {
            let fixed = |residue: Option<u64>| Linear {
                slope: Some(0),
                residue: residue.map(|r| r % MODULUS),
            };
            let wide = |temp| self.discrete(temp).is_some_and(|scalar| scalar.size() == 8);
            let factor = |temp| unit_strides.contains(&temp).then_some(1).or(self.constant(temp));
            let sum = |a: Temp, b: Temp, sign: i64| {
                let (a, b) = (forms[a.0], forms[b.0]);
                let residue =
                    |(a, b): (u64, u64)| a.wrapping_add(b.wrapping_mul(sign as u64)) % MODULUS;
                Linear {
                    slope: a.slope.zip(b.slope).map(|(a, b)| a.wrapping_add(b.wrapping_mul(sign))),
                    residue: a.residue.zip(b.residue).map(residue),
                }
            };
            let op = self.op(temp);
            let is_flat = || op.operands().iter().all(|operand| forms[operand.0].slope == Some(0));
            forms[temp.0] = match *op {
                Op::Id(Id::Global, 0) => Linear { slope: Some(1), residue: Some(0) },
                Op::Constant(bits) => fixed(Some(bits)),
                Op::Argument(leaf) if self.arguments[leaf].is_captured => fixed(None),
                Op::Argument(leaf) if wide(temp) => fixed(Some(leaves[leaf])),
                Op::Argument(leaf) if self.space(temp) != Space::Unknown => {
                    let size = layout::size(self.target(temp)).max(1) as u64;
                    fixed(leaves[leaf].is_multiple_of(size).then_some(leaves[leaf] / size))
                }
                Op::Cast(from) if wide(temp) && wide(from) => forms[from.0],
                Op::Offset(a, b) => sum(a, b, 1),
                Op::Binary(BinOp::Add, a, b) if wide(temp) => sum(a, b, 1),
                Op::Binary(BinOp::Sub, a, b) if wide(temp) => sum(a, b, -1),
                Op::Binary(BinOp::Mul, a, b) if wide(temp) => {
                    let scaled =
                        |a: Temp, b| Some(forms[a.0].slope?.wrapping_mul(factor(b)? as i64));
                    let residue = match (forms[a.0].residue, forms[b.0].residue) {
                        (Some(0), _) | (_, Some(0)) => Some(0),
                        (a, b) => a.zip(b).map(|(a, b)| a * b % MODULUS),
                    };
                    Linear {
                        slope: scaled(a, b).or(scaled(b, a)).or(is_flat().then_some(0)),
                        residue,
                    }
                }
                Op::Variable => Linear { slope: None, residue: None },
                _ => Linear { slope: is_flat().then_some(0), residue: None },
            };
        }
        forms
    }
}
