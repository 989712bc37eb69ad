//! Expands the notation that pieces are written in. It is Rust, with these additions:
//!
//! | Notation | Becomes |
//! |---|---|
//! | `«a¦b¦c»` | One of the alternatives. They can be empty, and can nest |
//! | `«1:a¦b»` | The same, but all choices with that digit take the same position |
//! | `%f1`, `%C1` | The name of a function, module or macro; of a constant |
//! | `%v1`, `%T1`, `%e1` | The name of a variable; of a type or trait; of a variant |
//! | `%m1`, `%t1`, `%n1` | The name of a member; of a trait's method; of a method for `u32` |
//! | `%k` | A `u32` literal that occurs nowhere else in the program |
//! | `@(e)` | A function of the `u32` expression `e` that occurs nowhere else |
//! | `%on`, `%off` | The inside of an attribute that keeps, or removes, what follows |
//!
//! Within a piece, a placeholder for a name stands for the same name each time. The last three
//! rows are drawn anew at each use, which is how candidates of one name get different values.

use std::collections::HashMap;

use super::Generator;
use super::names::{Names, Role};

const KEEP: [&str; 4] = [
    "cfg(all())",
    "cfg(not(any()))",
    "cfg(not(feature = \"absent\"))",
    "cfg_attr(any(), cfg(any()))",
];
const REMOVE: [&str; 4] =
    ["cfg(any())", "cfg(not(all()))", "cfg(feature = \"absent\")", "cfg_attr(all(), cfg(any()))"];

/// Splits text that follows an `open` at the `close` that matches it.
fn until_closed(text: &str, open: char, close: char) -> (&str, &str) {
    let mut depth = 1;
    for (at, c) in text.char_indices() {
        depth += i32::from(c == open) - i32::from(c == close);
        if depth == 0 {
            return (&text[..at], &text[at + close.len_utf8()..]);
        }
    }
    panic!("a piece lacks a `{close}` in {text:?}")
}

/// Splits at each `¦` that is not inside a nested choice.
fn alternatives(text: &str) -> Vec<&str> {
    let mut depth = 0;
    let is_separator = |c| {
        depth += i32::from(c == '«') - i32::from(c == '»');
        c == '¦' && depth == 0
    };
    text.split(is_separator).collect()
}

impl Generator {
    /// Expands `template`, with names that are new to `names`.
    pub(super) fn expand(&mut self, template: &str, names: &mut Names) -> String {
        let text = self.make_choices(template, &mut HashMap::new());
        names.reserve(&text);
        let text = self.fill_steps(&text);
        self.fill_placeholders(&text, names)
    }

    fn make_choices(&mut self, mut text: &str, made: &mut HashMap<u8, usize>) -> String {
        let mut result = String::new();
        while let Some((before, after)) = text.split_once('«') {
            let (choice, rest) = until_closed(after, '«', '»');
            let chosen = if let [digit @ b'1'..=b'9', b':', ..] = choice.as_bytes() {
                let alternatives = alternatives(&choice[2..]);
                alternatives[*made.entry(*digit).or_insert_with(|| self.below(alternatives.len()))]
            } else {
                self.pick(&alternatives(choice))
            };
            result = result + before + &self.make_choices(chosen, made);
            text = rest;
        }
        result + text
    }

    /// Replaces each `@(e)`. Every form is one-to-one in `e`, so a wrong `e` gives a wrong result.
    fn fill_steps(&mut self, mut text: &str) -> String {
        let mut result = String::new();
        while let Some((before, after)) = text.split_once("@(") {
            let (operand, rest) = until_closed(after, '(', ')');
            let mut operand = self.fill_steps(operand);
            if !self.callable.is_empty() && self.one_in(8) {
                let function = self.below(self.callable.len());
                operand = format!("{operand} + 2 * {}(%k)", self.callable[function]);
            }
            if operand.contains(' ') {
                operand = format!("({operand})");
            }
            let step = if self.one_in(3) {
                format!("(({operand} ^ %k) * 5)")
            } else {
                format!("({operand} * {} + %k)", 3 + 2 * self.below(30))
            };
            result = result + before + &step;
            text = rest;
        }
        result + text
    }

    fn fill_placeholders(&mut self, mut text: &str, names: &mut Names) -> String {
        let (mut result, mut drawn) = (String::new(), HashMap::new());
        while let Some((before, after)) = text.split_once('%') {
            let end = after.find(|c: char| !c.is_ascii_alphanumeric()).unwrap_or(after.len());
            let (key, rest) = after.split_at(end);
            let filling = match key {
                "" => "%".to_owned(),
                "k" => format!("{}u32", self.constant()),
                "on" => self.pick(&KEEP).to_owned(),
                "off" => self.pick(&REMOVE).to_owned(),
                _ => {
                    drawn.entry(key).or_insert_with(|| names.draw(&mut self.rng, role(key))).clone()
                }
            };
            result = result + before + &filling;
            text = rest;
        }
        result + text
    }
}

fn role(placeholder: &str) -> Role {
    match &placeholder[..1] {
        "f" | "C" => Role::Value,
        "v" => Role::Variable,
        "T" => Role::Type,
        "e" => Role::Variant,
        "m" => Role::Member,
        "t" => Role::TraitMethod,
        "n" => Role::NumberMethod,
        _ => panic!("a piece has the unknown placeholder %{placeholder}"),
    }
}
