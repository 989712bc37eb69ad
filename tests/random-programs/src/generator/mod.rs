//! Writes the programs. Program `n` depends only on `n`.
//!
//! A program is one kernel and a few pieces. The kernel stores each piece's value in an output of
//! its own, so a wrong value names its piece. One piece can have its body in the kernel itself. The
//! others get a module and a device function each, which later pieces may call too.

mod methods;
mod names;
mod pieces;
mod scopes;
mod template;

use fastrand::Rng;

use names::{Names, Role};
use pieces::{DIVIDER, Piece};

/// Pieces in a program, counting its hazard.
const PIECES: usize = 3;
/// One program in this many has a hazard.
const HAZARD_PERIOD: u64 = 3;

/// A kernel, in which `STORES` sets the outputs from `x`.
const KERNEL: &str = "#[roc_kernel]
fn KERNEL(«¦#[%off] absent: u32, »input: &[u32], output: &mut [u32]) {
let %v1 = global_id().x;
let x = input[%v1];
STORES}";
/// The same from a macro, whose own `x` is not the one that the pieces see.
const MACRO_KERNEL: &str = "macro_rules! write_kernel {
($name:ident, $given:ident, $($slot:literal => $value:«expr¦block»,)*) => {
#[roc_kernel]
fn $name(input: &[u32], output: &mut [u32]) {
let %v1 = global_id().x;
let $given = input[%v1];
let x = %k;
$(output[%v1 * COUNT + $slot] = x + $value;)*
}
};
}
write_kernel! { KERNEL, x,
STORES}";

pub struct Program {
    pub seed: u64,
    /// The title of the piece behind each of a work-item's outputs.
    pub pieces: Vec<&'static str>,
    /// Whether the last piece is one that rocarray may refuse.
    pub has_hazard: bool,
    kernel: String,
    text: String,
}

impl Program {
    pub fn new(seed: u64) -> Self {
        let generator =
            Generator { rng: Rng::with_seed(seed), constant: 100, callable: Vec::new() };
        generator.program(seed)
    }

    /// The program as a user of rocarray would write it, with a function that launches it.
    pub fn marked(&self) -> String {
        let start = format!(
            "pub fn start(input: &RocArray<u32>, output: &mut RocArray<u32>) -> rocarray::Result<()> {{\n\
             {}(input, output).launch(input.len())\n}}",
            self.kernel
        );
        indent(&format!("{}\n\n{start}", self.text))
    }

    /// The program's twin: the same text without rocarray's macros, with a function that runs it
    /// for each work-item.
    pub fn plain(&self) -> String {
        let text = (self.text.replace("rocarray::prelude", "crate::plain_prelude"))
            .replace("rocarray::roc_device", "roc_device")
            .replace("roc_device", "allow()")
            .replace("roc_kernel", "allow()")
            .replace(", DeviceStruct", "");
        let start = format!(
            "pub fn start(input: &[u32], output: &mut [u32]) {{\n\
             crate::plain_prelude::for_each_item(input, || {}(input, output));\n}}",
            self.kernel
        );
        indent(&format!("{text}\n\n{start}"))
    }
}

struct Generator {
    rng: Rng,
    /// The last constant that was handed out.
    constant: u32,
    /// The paths of earlier pieces' functions, as the piece being written must spell them.
    callable: Vec<String>,
}

impl Generator {
    fn below(&mut self, bound: usize) -> usize {
        self.rng.u32(..bound as u32) as usize
    }

    fn one_in(&mut self, odds: usize) -> bool {
        self.below(odds) == 0
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    /// A number that is larger than all the earlier ones.
    fn constant(&mut self) -> u32 {
        self.constant += self.rng.u32(2..90);
        self.constant
    }

    fn program(mut self, seed: u64) -> Program {
        let has_hazard = seed % HAZARD_PERIOD == HAZARD_PERIOD - 1;
        let mut pieces: Vec<_> = (1..PIECES).map(|_| self.ordinary_piece()).collect();
        pieces.push(if has_hazard { self.hazard() } else { self.ordinary_piece() });

        // The piece in the kernel shares the root module, so its own words are set aside first.
        let (inline, mut root) = (self.below(PIECES), Names::default());
        root.reserve("global_id");
        root.reserve(&pieces[inline].template);
        let (mut items, mut values, mut functions) = (String::new(), Vec::new(), Vec::new());
        for (slot, piece) in pieces.iter().enumerate() {
            // Calls to earlier pieces would have the wrong path in a nested module. A hazard makes
            // none either, since its unmarked code may run on the host, where they can panic.
            let is_hazard = has_hazard && slot == PIECES - 1;
            let may_call = !is_hazard && !piece.template.contains("mod ");
            let parent = if slot == inline { "self" } else { "super" };
            let callable = functions.iter().filter(|_| may_call);
            self.callable = callable.map(|path| format!("{parent}::{path}")).collect();
            items += &format!("\n// Output {slot}: {}.\n", piece.title);
            if slot == inline {
                let (own_items, body) = self.items_and_body(piece, &mut root);
                items += &own_items;
                values.push(format!("{{\n{body}\n}}"));
            } else {
                let module = root.draw(&mut self.rng, Role::Value);
                let (contents, function) = self.module_contents(piece);
                let (import, call) = self.import(&module, &function, &mut root);
                items += &format!("mod {module} {{\n{contents}\n}}\n{import}");
                values.push(call);
                functions.push(format!("{module}::{function}"));
            }
        }
        let kernel = root.draw(&mut self.rng, Role::Value);
        let definition = self.kernel(&kernel, &values, &mut root);
        let text = format!("// Program {seed}.\nuse rocarray::prelude::*;\n{items}\n{definition}");
        let (text, pieces) = (self.vary_marks(&text), pieces.iter().map(|p| p.title).collect());
        Program { seed, pieces, has_hazard, kernel, text }
    }

    fn items_and_body(&mut self, piece: &Piece, names: &mut Names) -> (String, String) {
        let text = self.expand(&piece.template, names);
        let (items, body) = text.split_once(DIVIDER).expect("a piece has a divider");
        (items.to_owned(), body.to_owned())
    }

    /// The inside of a module for `piece`, and the name of the function that gives its value.
    fn module_contents(&mut self, piece: &Piece) -> (String, String) {
        let mut names = Names::default();
        let (items, body) = self.items_and_body(piece, &mut names);
        let name = names.draw(&mut self.rng, Role::Value);
        let function = format!("#[roc_device]\npub fn {name}(x: u32) -> u32 {{\n{body}\n}}");
        (format!("use rocarray::prelude::*;\n{items}{function}"), name)
    }

    /// A way to call a module's function: a line for the root module, and a block for the kernel.
    fn import(&mut self, module: &str, function: &str, root: &mut Names) -> (String, String) {
        let (path, alias) =
            (format!("{module}::{function}"), root.draw(&mut self.rng, Role::Value));
        match self.below(8) {
            0 => (String::new(), format!("{{ use self::{path}; {function}(x) }}")),
            1 => (String::new(), format!("{{ use self::{path} as {alias}; {alias}(x) }}")),
            2 => (String::new(), format!("{{ use self::{module}::*; {function}(x) }}")),
            3 | 4 => (format!("use self::{path} as {alias};\n"), format!("{{ {alias}(x) }}")),
            _ => (String::new(), format!("{{ {path}(x) }}")),
        }
    }

    fn kernel(&mut self, name: &str, values: &[String], root: &mut Names) -> String {
        let from_macro = self.one_in(4);
        let stores: String = (0..values.len())
            .map(|slot| match from_macro {
                true => format!("{slot} => VALUE{slot},\n"),
                false => format!("output[%v1 * COUNT + {slot}] = VALUE{slot};\n"),
            })
            .collect();
        let template = if from_macro { MACRO_KERNEL } else { KERNEL };
        let text = self.expand(&template.replace("STORES", &stores), root);
        let text = text.replace("KERNEL", name).replace("COUNT", &values.len().to_string());
        let fill = |text: String, (slot, value): (usize, &String)| {
            text.replace(&format!("VALUE{slot}"), value)
        };
        values.iter().enumerate().fold(text, fill)
    }

    /// Spells some of the `#[roc_device]` attributes in other ways.
    fn vary_marks(&mut self, text: &str) -> String {
        let lines = text.lines().map(|line| match (line, self.below(12)) {
            ("#[roc_device]", 0) => "#[rocarray::roc_device]",
            ("#[roc_device]", 1) => "#[cfg_attr(all(), roc_device)]",
            _ => line,
        });
        lines.collect::<Vec<_>>().join("\n")
    }
}

/// Indents each line by the braces that are open at its start.
fn indent(text: &str) -> String {
    let (mut result, mut depth) = (String::new(), 0);
    for line in text.lines() {
        result += &"    ".repeat(depth - usize::from(line.starts_with('}')));
        result = result + line + "\n";
        depth = depth + line.matches('{').count() - line.matches('}').count();
    }
    result
}
