//! The entry point: its arguments, and which work-items each thread runs.

use super::{Emitter, SUPPORT};
use crate::base::fault::{Category, is_users};
use crate::codegen::prelude;
use crate::ir::{
    Coarsening, Facts, Id, Indexing, Op, Program, Space, Stmt, Temp, contains, with_stack,
};
use crate::runtime::HEADER_WORDS;
use crate::toolchain::compile::Source;

/// Each check that reports in place adds about 40 instructions to a kernel.
const MAX_OWN_EXITS: usize = 12;

/// The part of a launch that any code for it depends on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Shape {
    /// The number of axes of a launch over a plain count of work-items, or `None` for one over
    /// explicit groups. The arguments of the former end with the counts and, if it is `wide`, the
    /// first id of this part of the launch. Those of the latter end with the shared slices' length.
    pub axes: Option<usize>,
    /// The group size, if it is compiled into the code.
    pub size: Option<[u32; 3]>,
    /// The most work-items in a group, for code without a `size`.
    pub bound: u32,
    /// Whether an id may reach 2^31, or the launch may come in several parts.
    pub wide: bool,
    /// Whether each array is aligned to [`widest_access`](crate::ir::layout::widest_access) of its
    /// elements, so that an element can move in wider words than its type guarantees.
    pub natural: bool,
    /// Whether an atomic may reach fine-grained memory, where some of AMD's instructions do nothing.
    pub fine_grained: bool,
}

/// Everything that one compiled form of a kernel relies on.
#[derive(Clone)]
pub(crate) struct Plan {
    pub shape: Shape,
    /// Whether each array is aligned to 16 bytes.
    pub aligned: bool,
    pub facts: Facts,
    pub coarsening: Option<Coarsening>,
}

/// What a kernel's attribute asks of the device compiler.
#[derive(Clone, Copy, Default)]
pub(crate) struct Settings {
    /// How many groups must fit a compute unit at once.
    pub min_groups: Option<u32>,
    /// Whether a product and a sum may be fused.
    pub contract: bool,
    pub fast_math: bool,
}

/// The symbol of a kernel: its name, in ASCII and clear of C++'s keywords and the C library.
fn symbol(name: &str) -> String {
    let escape = |c: char| {
        if c.is_ascii_alphanumeric() || c == '_' {
            c.to_string()
        } else {
            format!("u{:04x}", c as u32)
        }
    };
    name.chars().map(escape).collect::<String>() + "_kernel"
}

pub(crate) fn kernel(
    name: &str,
    settings: Settings,
    program: &Program,
    indexing: &Indexing,
    plan: &Plan,
    line_tables: bool,
) -> Source {
    let Plan { shape, facts, coarsening, .. } = plan;
    let mut emitter = Emitter {
        line_tables,
        own_exits: if program.waves || program.barriers { 0 } else { MAX_OWN_EXITS },
        lanes_have_operands: lanes_have_operands(program, facts),
        ..Emitter::new(program, indexing, facts, shape.natural)
    };
    emitter.arguments(shape);
    emitter.ids(plan);
    emitter.bind(|temp, op| match *op {
        Op::Argument(_) if coarsening.as_ref().is_some_and(|c| c.unit_strides.contains(&temp)) => {
            Some("1".into())
        }
        Op::Argument(leaf) if plan.aligned && program.space(temp) != Space::Unknown => {
            Some(format!("__builtin_assume_aligned(a.a{leaf}, 16)"))
        }
        Op::Argument(leaf) => Some(format!("a.a{leaf}")),
        Op::Id(Id::Global, 0) => None,
        Op::Id(id, axis) => Some(id_value(id, axis, shape)),
        Op::Lane => Some("roc::lane_id()".into()),
        Op::WaveSize => Some("ROC_WAVE_SIZE".into()),
        Op::SharedLen => Some("u32(a.shared_len)".into()),
        _ => None,
    });
    emitter.bind_shared();
    emitter.declare();
    match coarsening {
        Some(coarsening) => emitter.several_items(coarsening),
        None => emitter.one_item("id0"),
    }
    let (entry, bound) =
        (symbol(name), shape.size.map_or(shape.bound, |size| size.iter().product()));
    let head = match settings.min_groups {
        Some(groups) => format!("ROC_KERNEL_BOUNDS({bound}, {groups}) {entry}(Arguments a)"),
        None => format!("ROC_KERNEL({bound}) {entry}(Arguments a)"),
    };
    let [width, height] = [0, 1].map(|axis| id_value(Id::GlobalSize, axis, shape));
    let text = emitter.finish(&head, &format!("id0 + {width} * (id1 + {height} * id2)"));
    let memory = if shape.fine_grained { "#define ROC_FINE_GRAINED\n" } else { "" };
    let math = if settings.fast_math { "#define ROC_FAST_MATH\n" } else { "" };
    let barriers = if program.compares_barriers { "#define ROC_SPLIT_BARRIERS\n" } else { "" };
    let arrays = if program.has_array_operations { prelude::arrays() } else { String::new() };
    let tiles =
        if program.has_tiles { prelude::tiles::source(program, bound) } else { String::new() };
    let author = if has_users_code(program) { "// Has a user's code.\n" } else { "" };
    let notes_nans = |own: &Program| {
        own.reports.iter().any(|report| report.category == Category::NanInStatement)
    };
    let notes =
        if program.functions.iter().any(notes_nans) { "// Notes where NaNs begin.\n" } else { "" };
    let body =
        [&arrays, SUPPORT, "\n", &tiles, &super::element::functions(program, line_tables), &text]
            .concat();
    Source {
        text: [author, notes, memory, math, barriers, &prelude::source(&body)].concat(),
        entry,
        contract: settings.contract,
        fast_math: settings.fast_math,
    }
}

/// Whether some statement is from outside this crate. The text says so, since the checks of machine
/// code ask more of the library's own kernels.
fn has_users_code(program: &Program) -> bool {
    let is_users_line = |statement: &Stmt| match statement {
        Stmt::Line(site) => !site.file.is_empty() && is_users(site.file),
        _ => false,
    };
    contains(&program.body, &is_users_line) || program.functions.iter().any(has_users_code)
}

fn id_value(id: Id, axis: usize, shape: &Shape) -> String {
    match id {
        Id::Global => format!("id{axis}"),
        Id::GlobalSize if shape.axes.is_some() => format!("a.items[{axis}]"),
        Id::GlobalSize => format!("(u64(roc::group_count<{axis}>()) * size{axis})"),
        Id::Local => format!("local{axis}"),
        Id::Group => format!("roc::group_id<{axis}>()"),
        Id::GroupSize => format!("size{axis}"),
        Id::GroupCount => format!("roc::group_count<{axis}>()"),
    }
}

impl Emitter<'_> {
    fn arguments(&mut self, shape: &Shape) {
        let program = self.program;
        let (mut leaves, mut end) = (String::new(), None::<usize>);
        for (leaf, a) in program.arguments.iter().enumerate() {
            // What a function has captured starts and ends at a whole word.
            let skips = end.is_some_and(|end| a.offset > end.next_multiple_of(a.size));
            let (alignment, ty) = (if skips { "alignas(8) " } else { "" }, program.ty(a.temp));
            leaves += &format!("    {alignment}{} a{leaf};\n", self.types.stored(ty));
            end = Some(a.offset + a.size);
        }
        let (tail, tail_words) = match (shape.axes, shape.wide) {
            (Some(_), true) => ("items[3], origin[3]", 6),
            (Some(_), false) => ("items[3]", 3),
            (None, _) => ("shared_len", 1),
        };
        self.globals += &format!(
            "struct Arguments {{\n    roc::Header header;\n{leaves}    u64 {tail};\n}};\n"
        );
        let packed = program
            .arguments
            .last()
            .map_or(8 * HEADER_WORDS, |last| (last.offset + last.size).next_multiple_of(8));
        let offsets = program.arguments.iter().enumerate();
        let offsets: String = offsets
            .map(|(leaf, a)| format!(" && ROC_OFFSET(Arguments, a{leaf}) == {}", a.offset))
            .collect();
        let size = packed + 8 * tail_words;
        self.globals += &format!(
            "static_assert(sizeof(Arguments) == {size}{offsets}, \"the host packs otherwise\");\n"
        );
        self.declarations += "    const roc::Header& header = a.header;\n";
    }

    /// Declares `id0`, `id1` and `id2`, for the thread's first work-item, and ends surplus threads.
    fn ids(&mut self, Plan { shape, coarsening, .. }: &Plan) {
        let mut text = String::new();
        for n in 0..3 {
            let unused = shape.axes.is_some_and(|axes| n >= axes);
            let size = shape.size.map(|size| size[n]).or(unused.then_some(1));
            let local = if size == Some(1) { "0".into() } else { format!("roc::local_id<{n}>()") };
            let size = size.map_or(format!("roc::group_size<{n}>()"), |size| size.to_string());
            text += &format!(
                "    const u32 size{n} = {size}, local{n} = {local};\n    ROC_ASSUME(local{n} < size{n});\n"
            );
            let group = format!(
                "{}(roc::group_id<{n}>()) * size{n}",
                if shape.wide { "u64" } else { "u32" }
            );
            let id = match coarsening.as_ref().filter(|_| n == 0) {
                _ if unused => "0".into(),
                Some(plan) if plan.vectors.is_empty() => {
                    format!("{group} * {} + local0", plan.items)
                }
                Some(plan) => format!("({group} + local0) * {}", plan.items),
                None => format!("{group} + local{n}"),
            };
            text += &match (shape.wide, shape.axes) {
                (true, Some(_)) => format!("    const u64 id{n} = a.origin[{n}] + {id};\n"),
                (true, None) => format!("    const u64 id{n} = {id};\n"),
                (false, _) => {
                    format!("    const u64 id{n} = i32({id});\n    ROC_ASSUME(i32(id{n}) >= 0);\n")
                }
            };
        }
        let width = if shape.wide { "u64" } else { "i32" };
        for n in 0..shape.axes.unwrap_or(0) {
            text += &format!("    if ({width}(id{n}) >= {width}(a.items[{n}])) return;\n");
        }
        if self.program.waves {
            text += "    const u32 total = size0 * size1 * size2, rest = total % ROC_WAVE_SIZE;\n";
            text += "    const bool partial = rest != 0 && local0 + size0 * (local1 + size1 * local2) >= total - rest;\n";
            text += "    roc::Mask mask = partial ? (roc::Mask(1) << rest) - 1 : ~roc::Mask(0);\n    u32 leaving = 0;\n";
        } else if self.program.defines(&self.program.body, Op::is_wave) {
            text += "    const roc::Mask mask = ~roc::Mask(0);\n";
        }
        self.declarations += &text;
    }

    /// A statement that makes `id` the value of `global_id().x`.
    fn set_id(&self, id: &str) -> String {
        let temp = self.program.all().find(|&temp| *self.program.op(temp) == Op::Id(Id::Global, 0));
        temp.map_or(String::new(), |temp| format!("{} = {id};", self.identifier(temp)))
    }

    fn one_item(&mut self, id: &str) {
        self.line(self.set_id(id));
        self.whole_body();
    }

    /// Runs a full set of work-items in lockstep, and a partial one at the end of a row in a loop.
    fn several_items(&mut self, plan: &Coarsening) {
        let step = if plan.vectors.is_empty() { "size0" } else { "1" };
        for lane in 0..plan.items {
            self.lane = Some(lane);
            self.declare();
        }
        self.nested(&format!("if (id0 + {} * {step} < a.items[0]) {{", plan.items - 1), |this| {
            this.each(plan.items, |this, k| {
                format!("bool on{k} = true; {}", this.set_id(&format!("id0 + {k} * {step}")))
            });
            with_stack(this.program.depth, || this.lockstep(&this.program.body, plan));
            this.line("return;".into());
        });
        self.line("_Pragma(\"unroll 1\")".into());
        self.nested(&format!("for (u64 id = id0; id < a.items[0]; id += {step}) {{"), |this| {
            this.one_item("id")
        });
    }
}

/// Whether the remaining checks record operands, and the lanes of a wave may differ at one of them.
/// On AMD such a kernel takes fewer registers if it reports each fault in place; see `support.h`.
fn lanes_have_operands(program: &Program, facts: &Facts) -> bool {
    let any_check = |wanted: &dyn Fn(Temp, &[Temp]) -> bool| {
        contains(&program.body, &|statement| match statement {
            Stmt::Check { holds, report, operands } => {
                !facts.proved[*report] && wanted(*holds, operands)
            }
            _ => false,
        })
    };
    any_check(&|_, operands| !operands.is_empty()) && {
        let varies = program.divergence().varies;
        any_check(&|holds, operands| varies[holds.0] || operands.iter().any(|x| varies[x.0]))
    }
}
