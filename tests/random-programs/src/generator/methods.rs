//! A piece in which several methods of one name compete for each call.
//!
//! Rust tries the receiver's type, then references to it, then the same after each dereference. At
//! each type an inherent method wins over a trait's, and two traits' methods are ambiguous. So each
//! type here gets one trait method at most.

use std::collections::BTreeSet;

use super::Generator;
use super::pieces::{DIVIDER, Piece};

/// The types that `self` can have, as prefixes of the subject's type. Each comes with the ways to
/// declare it: the prefix of the type in the impl's header, and the receiver.
const RECEIVERS: [(&str, &[(&str, &str)]); 4] = [
    ("", &[("", "self")]),
    ("&", &[("", "&self"), ("", "&self"), ("&", "self")]),
    ("&mut ", &[("", "&mut self"), ("", "&mut self"), ("&mut ", "self")]),
    ("&&", &[("&", "&self")]),
];

impl Generator {
    /// Without `hazard`, the methods are called by their paths unless all take the same receiver. With
    /// it, some are not marked, such as those of references, which are not device values.
    pub(super) fn competing_methods(&mut self, hazard: bool) -> Piece {
        let is_struct = !self.one_in(3);
        let (subject, name) = if is_struct { ("%T9", "%t1") } else { ("u32", "%n1") };
        let method = |prefix: &str, receiver: &str| {
            let stars = "*".repeat(prefix.matches('&').count());
            let place = if is_struct { "self.0".to_owned() } else { format!("{stars}self") };
            let change = if prefix == "&mut " { format!("{place} += %k; ") } else { String::new() };
            format!("fn {name}({receiver}, v: u32) -> u32 {{ {change}@({place}) + v }}")
        };
        let (mut items, mut calls) = (String::new(), Vec::new());
        if is_struct {
            items += "#[derive(Clone, Copy, DeviceStruct)]\nstruct %T9(u32);\n";
        }
        // Every call below can reach a method for the subject or for a shared reference to it.
        let required = if hazard { 0 } else { self.below(2) };
        let inherent = (is_struct && self.one_in(2)).then(|| self.below(3));
        let (is_one_unmarked, mut receivers) = (hazard && self.one_in(2), BTreeSet::new());
        for (index, (prefix, declarations)) in RECEIVERS.into_iter().enumerate() {
            let is_marked = !(is_one_unmarked && index == 0);
            let mark = if is_marked { "#[roc_device]\n" } else { "" };
            if inherent == Some(index) {
                receivers.insert(index);
                let method = method(prefix, declarations[0].1);
                items += &format!("{mark}impl %T9 {{ {method} }}\n");
                if is_marked {
                    calls.push(format!("%T9::{name}({prefix}subject, total)"));
                }
            }
            let (header, receiver) = self.pick(declarations);
            let (header, receiver) = if hazard { (header, receiver) } else { declarations[0] };
            if (index == required || self.one_in(3)) && (hazard || header.is_empty()) {
                // An unmarked inherent method hides a marked trait's.
                let mark = if inherent == Some(index) { "#[roc_device]\n" } else { mark };
                let mark = if header.is_empty() { mark } else { "" };
                receivers.insert(index);
                let method = method(prefix, receiver);
                items += &format!(
                    "{mark}trait %T{index} {{ fn {name}({receiver}, v: u32) -> u32; }}\n\
                     {mark}impl %T{index} for {header}{subject} {{ {method} }}\n"
                );
                if !mark.is_empty() {
                    calls.push(format!("%T{index}::{name}({prefix}subject, total)"));
                }
            }
        }
        if hazard || receivers.len() == 1 {
            calls.push(format!("subject.{name}(total)"));
            calls.push(format!("(«&¦&mut ¦&&»subject).{name}(total)"));
        }
        let (start, end) = if is_struct { ("%T9(x)", "subject.0") } else { ("x", "subject") };
        let calls: String = calls.iter().map(|call| format!("total = @({call});\n")).collect();
        let body = format!("let (mut subject, mut total) = ({start}, %k);\n{calls}total + {end}");
        let title = if hazard { "competing methods" } else { "methods of one name" };
        Piece { title, template: format!("{items}{DIVIDER}{body}") }
    }
}
