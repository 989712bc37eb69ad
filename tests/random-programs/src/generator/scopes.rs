//! A piece of nested blocks and loops, in which variables, closures, constants, imports and labels
//! keep reusing the same few names.

use super::Generator;
use super::pieces::{DIVIDER, Piece};

const NAMES: [&str; 3] = ["%v1", "%v2", "%v3"];
const LABELS: [&str; 2] = ["'%m1", "'%m2"];
const DEPTH: usize = 2;

#[derive(Clone, Copy)]
enum Meaning {
    Variable,
    /// A function or a closure, from `u32` to `u32`.
    Function,
    Constant(u32),
}

/// What each of `NAMES` and `LABELS` means at one point of the body.
#[derive(Clone, Copy)]
struct Scope {
    names: [Meaning; 3],
    /// The keywords that can jump to each label.
    labels: [Option<&'static str>; 2],
}

impl Scope {
    /// An expression that depends on what the name means.
    fn read(&self, name: usize) -> String {
        match self.names[name] {
            Meaning::Function => format!("{}(%k)", NAMES[name]),
            _ => NAMES[name].to_owned(),
        }
    }
}

impl Generator {
    pub(super) fn nested_scopes(&mut self) -> Piece {
        let value = self.constant();
        let names = [Meaning::Constant(value), Meaning::Function, Meaning::Variable];
        let block = self.block(Scope { names, labels: [None; 2] }, 0);
        let template = format!(
            "const %v1: u32 = {value};\n\
             #[roc_device]\nfn %v2(v: u32) -> u32 {{ @(v) }}\n\
             #[roc_device]\nfn %f1(v: u32) -> u32 {{ @(v) }}\n\
             {DIVIDER}let (mut total, %v3) = (x, @(x));\n{block}\ntotal + %v1 + %v2(%v3)"
        );
        Piece { title: "nested scopes", template }
    }

    fn block(&mut self, mut scope: Scope, depth: usize) -> String {
        // An item covers its whole block, so it is chosen first and can stand anywhere.
        let name = self.below(NAMES.len());
        let item = match self.below(4) {
            0 | 1 => {
                let value = self.constant();
                scope.names[name] = Meaning::Constant(value);
                format!("const {}: u32 = {value};", NAMES[name])
            }
            2 => {
                scope.names[name] = Meaning::Function;
                format!("use self::%f1 as {};", NAMES[name])
            }
            _ => format!("#[%off]\nconst {}: u32 = %k;", NAMES[name]),
        };
        let mut lines = vec![format!("total = @(total) + {};", scope.read(name))];
        for _ in 0..2 {
            lines.push(self.statement(&mut scope, depth));
        }
        lines.insert(self.below(lines.len() + 1), item);
        format!("{{\n{}\n}}", lines.join("\n"))
    }

    fn statement(&mut self, scope: &mut Scope, depth: usize) -> String {
        let (index, label) = (self.below(NAMES.len()), self.below(LABELS.len()));
        let (name, other) = (NAMES[index], scope.read(self.below(NAMES.len())));
        if depth < DEPTH && self.one_in(2) {
            let (head, jumps) = self.pick(&[("", "break"), ("for _ in 0..2 ", "«break¦continue»")]);
            let mut inner = *scope;
            inner.labels[label] = Some(jumps);
            let block = self.block(inner, depth + 1);
            return format!("{}: {head}{block}\ntotal = @(total) + {other};", LABELS[label]);
        }
        if let Some(jump) = scope.labels[label].filter(|_| self.one_in(2)) {
            return format!("if total % 3 == 0 {{ {jump} {}; }}\ntotal += {other};", LABELS[label]);
        }
        // Where a name is a constant, a pattern compares with it. Anywhere else, a pattern binds it.
        if let Meaning::Constant(value) = scope.names[index] {
            return format!(
                "total += match {value} + total % 2 {{ {name} => %k, _ => @({other}) }};"
            );
        }
        let binding = match self.below(4) {
            0 => format!(
                "total += match total {{ {name} if {name} % 2 == 0 => @({name}), _ => %k }};"
            ),
            1 => format!("#[%off]\nlet {name} = %k;"),
            2 => {
                scope.names[index] = Meaning::Function;
                format!("let {name} = «move ¦»|v: u32| @(v) + {other};")
            }
            _ => {
                scope.names[index] = Meaning::Variable;
                format!("let {name} = @(total) + {other};")
            }
        };
        format!("{binding}\ntotal = @(total) + {};", scope.read(index))
    }
}
