//! What is kept of a kernel between launches.

use std::sync::{Arc, OnceLock};
use std::{fmt, ptr};

use super::computed::{Code, Parameter};
use super::element_fn::ElementFn;
use super::variants::Variants;
use crate::base::fault::Category;
use crate::codegen::SharedLayout;
use crate::ir::{Indexing, Message, Op, Program, Stmt, contains, edit_blocks};
use crate::language::lower;
use crate::language::tree::Function;
use crate::runtime::{Report, profile};
use crate::{Error, Result};

/// The arguments of `#[roc_kernel(..)]`.
#[allow(missing_docs, reason = "the macro documents them")]
pub struct Options {
    pub max_group_size: Option<u32>,
    pub min_groups: Option<u32>,
    pub contract: bool,
    pub fast_math: bool,
    pub overflow_checks: bool,
    /// A fault names the launching line, and no line of the kernel.
    pub __built_in: bool,
    /// The kernel has no form for the CPU, and one form for all lengths on a GPU. Unless it is also
    /// built in, no input can make its checks fail, so they report only their sites.
    pub __gpu_only: bool,
}

impl Options {
    /// `#[roc_kernel]` alone.
    pub const NONE: Self = Self {
        max_group_size: None,
        min_groups: None,
        contract: false,
        fast_math: false,
        overflow_checks: false,
        __built_in: false,
        __gpu_only: false,
    };
}

/// Checks one argument of `launch_bounds`, at compile time.
pub const fn launch_bound(value: usize) -> Option<u32> {
    assert!(1 <= value && value <= 1024, "a launch bound lies between 1 and 1024");
    Some(value as u32)
}

/// The `static` of one `#[roc_kernel]` function, which all its instantiations share.
pub struct Definition {
    pub(super) name: &'static str,
    pub(super) options: Options,
    instances: Instances,
}

/// Instantiations of kernels, with their compiled forms. The list only grows, so that reading it
/// takes no lock.
#[derive(Default)]
pub(crate) struct Instances(OnceLock<Box<Entry>>);

struct Entry {
    /// The address of the describing function. Two that the linker merges describe the same code.
    key: usize,
    /// The same for the argument of each function parameter.
    functions: Box<[usize]>,
    /// In a formula's list, the address of the kernel's [`Definition`], and the computed parameter.
    reader: Option<(usize, Parameter)>,
    instance: Result<Instance>,
    next: OnceLock<Box<Entry>>,
}

/// One instantiation of a kernel.
pub(super) struct Instance {
    pub program: Program,
    pub indexing: Indexing,
    pub shared: SharedLayout,
    pub has_loops: bool,
    pub has_atomics: bool,
    pub variants: Variants,
}

impl Definition {
    /// A kernel that has not been launched yet.
    pub const fn new(name: &'static str, options: Options) -> Self {
        Self { name, options, instances: Instances(OnceLock::new()) }
    }

    /// An instantiation with a computed parameter is kept by its formula.
    #[inline]
    pub(super) fn instance<'a>(
        &'static self,
        describe: fn() -> Function,
        writable: &[bool],
        functions: &[ElementFn],
        computed: Option<(Code<'a>, Parameter)>,
    ) -> Result<&'a Instance> {
        let (instances, reader) = match computed {
            None => (&self.instances, None),
            Some((code, parameter)) => {
                (code.variants(), Some((ptr::from_ref(self).addr(), parameter)))
            }
        };
        let (key, mut link) = (describe as usize, &instances.0);
        let keys = || functions.iter().map(|function| function.key());
        loop {
            let entry = link.get_or_init(|| {
                Box::new(Entry {
                    key,
                    functions: keys().collect(),
                    reader,
                    instance: self.lower(describe, writable, functions, computed),
                    next: OnceLock::new(),
                })
            });
            if (entry.key, entry.reader) == (key, reader)
                && keys().eq(entry.functions.iter().copied())
            {
                return entry.instance.as_ref().map_err(Clone::clone);
            }
            link = &entry.next;
        }
    }

    fn lower(
        &self,
        describe: fn() -> Function,
        writable: &[bool],
        functions: &[ElementFn],
        computed: Option<(Code<'_>, Parameter)>,
    ) -> Result<Instance> {
        let _compiling = profile::compiling();
        let invalid = |why: &dyn fmt::Display| {
            Error::invalid(format!("`{}` cannot run as device code\n  {why}", self.name))
        };
        let functions = functions
            .iter()
            .map(|function| function.check().map(|_| (function.describe, function.arity)));
        let functions = functions.collect::<Result<Vec<_>>>()?;
        let mut program =
            lower::kernel(describe, writable, &functions, self.options.overflow_checks)?;
        if let Some((code, parameter)) = computed {
            let escapes =
                || invalid(&"internal error: it keeps a pointer into a computed argument");
            program = parameter.substitute(program, code)?.ok_or_else(escapes)?;
        }
        if self.options.__gpu_only && !self.options.__built_in {
            program.forget_operands();
        }
        // The library's own kernels are known to keep their groups together.
        if !self.options.__built_in && !self.options.__gpu_only {
            program = program.with_barrier_checks();
        }
        if program.compares_barriers || computed.is_some() {
            program.validate().map_err(|why| invalid(&why))?;
        }
        Ok(Instance {
            indexing: program.indexing(),
            shared: SharedLayout::of(&program),
            has_loops: contains(&program.body, &Stmt::is_loop),
            has_atomics: program.defines(&program.body, |op| matches!(op, Op::Atomic(..))),
            variants: Variants::default(),
            program,
        })
    }
}

impl Program {
    /// Keeps each check and its site, but not its operands, which hold registers while they wait.
    fn forget_operands(&mut self) {
        // A NaN comes from a user's function.
        let is_internal = |message: &Message| message.category != Category::Nan;
        edit_blocks(&mut self.body, |block| {
            for statement in block {
                if let Stmt::Check { report, operands, .. } = statement
                    && is_internal(&self.reports[*report])
                {
                    operands.clear();
                }
            }
        });
        for message in self.reports.iter_mut().filter(|message| is_internal(message)) {
            message.category = Category::Other;
            message.text = Arc::new(|_| "internal error: a check in rocarray failed".into());
        }
    }

    /// The program's messages, as the runtime wants them.
    pub(crate) fn runtime_reports(&self) -> impl Iterator<Item = Report> {
        let of_functions = self.functions.iter().flat_map(|function| &function.reports);
        self.reports.iter().chain(of_functions).map(|message| {
            let text = message.text.clone();
            Report {
                site: message.site,
                category: message.category,
                text: Box::new(move |operands| text(operands)),
            }
        })
    }
}
