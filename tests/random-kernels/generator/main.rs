//! Writes the random kernels. Kernel `n` depends only on `n`, and `ROCARRAY_RANDOM_KERNELS=a..b`
//! chooses which ones to build.

mod expr;
mod index;
mod items;
mod stmt;
mod types;
mod wave;

use std::fmt::Write;
use std::ops::Range;
use std::path::Path;
use std::{env, fs};

use fastrand::Rng;

use types::Ty;

const VARIABLE: &str = "ROCARRAY_RANDOM_KERNELS";
const DEFAULT: Range<u64> = 0..64;
/// One kernel in this many tests the removal of bounds checks.
const INDEXING_PERIOD: u64 = 8;
/// One kernel in this many has wave operations.
const WAVE_PERIOD: u64 = 4;

struct Variable {
    /// A place, such as `v3` or `v4.0`.
    place: String,
    ty: Ty,
    mutable: bool,
}

struct Generator {
    rng: Rng,
    variables: Vec<Variable>,
    /// Mutable arrays of four elements.
    arrays: Vec<(String, Ty)>,
    /// The labels that `break` and `continue` can name.
    loops: Vec<String>,
    in_closure: bool,
    has_waves: bool,
    names: usize,
}

impl Generator {
    fn new(seed: u64) -> Self {
        let (variables, arrays, loops) = Default::default();
        let (rng, has_waves) = (Rng::with_seed(seed), seed % WAVE_PERIOD == WAVE_PERIOD - 1);
        Self { rng, variables, arrays, loops, in_closure: false, has_waves, names: 0 }
    }

    fn below(&mut self, bound: u32) -> u32 {
        self.rng.u32(..bound)
    }

    fn one_in(&mut self, odds: u32) -> bool {
        self.below(odds) == 0
    }

    /// Whether to write code that can panic. A kernel with wave operations never does, since a fault
    /// leaves the results of all its lanes unspecified.
    fn may_panic(&mut self, odds: u32) -> bool {
        !self.has_waves && self.one_in(odds)
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len() as u32) as usize]
    }

    /// One of the words in `choices`.
    fn word(&mut self, choices: &'static str) -> &'static str {
        self.pick(&choices.split_whitespace().collect::<Vec<_>>())
    }

    fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    fn declare(&mut self, ty: Ty, mutable: bool) -> String {
        let place = self.name("v");
        self.variables.push(Variable { place: place.clone(), ty, mutable });
        place
    }

    fn scoped<T>(&mut self, build: impl FnOnce(&mut Self) -> T) -> T {
        let (variables, arrays, loops) =
            (self.variables.len(), self.arrays.len(), self.loops.len());
        let built = build(self);
        self.variables.truncate(variables);
        self.arrays.truncate(arrays);
        self.loops.truncate(loops);
        built
    }
}

fn chosen() -> Range<u64> {
    let Ok(text) = env::var(VARIABLE) else { return DEFAULT };
    let range = text.split_once("..").and_then(|(a, b)| Some(a.parse().ok()?..b.parse().ok()?));
    range.unwrap_or_else(|| panic!("{VARIABLE} must look like 0..100, but it is {text:?}"))
}

/// Adds a copy of `function` whose wave operations are the oracle's.
fn with_plain_copy(function: &str) -> String {
    let copy = function.replace(wave::ITERATION, "let _iteration = Iteration::begin();");
    format!("{function}\nmod plain {{\nuse crate::kernels::plain::*;\npub {copy}\n}}")
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-env-changed={VARIABLE}");
    println!("cargo::rerun-if-changed=generator");
    let (mut source, mut table) = (String::new(), String::new());
    for seed in chosen() {
        let mut generator = Generator::new(seed);
        let (kind, body) = match seed % INDEXING_PERIOD {
            0 => ("indexing", generator.indexing_function()),
            _ if generator.has_waves => ("waves", with_plain_copy(&generator.computing_function())),
            _ => ("computing", generator.computing_function()),
        };
        writeln!(
            source,
            "mod k{seed} {{\nuse super::*;\n#[roc_device]\n{body}\n{kind}!(k{seed});\n}}"
        )?;
        writeln!(table, "    ({seed}, k{seed}::CASE),")?;
    }
    writeln!(source, "pub const CASES: &[(u64, Case)] = &[\n{table}];")?;
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("kernels.rs"), source)?)
}
