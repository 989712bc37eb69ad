//! Draws identifiers from those that rocarray, or Rust's prelude, gives a meaning of its own.

use std::collections::HashSet;

use fastrand::Rng;

const VALUES: &str = "new max min abs exp len fill get clone zero default from_bits swap select \
                      erf global_id half barrier shared rsqrt wave_sum atomic_add lane_id \
                      take replace from_fn zip";
const TYPES: &str = "Complex Float View ViewMut Some None Option Dim3 Real Element Grid half";
const VARIANTS: &str = "None None None Some Some Ok Err Zero Max Complex Default";
/// No number has a method of these names that takes one `u32`, or else it has one that also returns
/// a `u32`. A call with that signature is therefore valid whichever method it finds.
const NUMBER_METHODS: &str = "new abs exp len get zero sqrt select erf conj unwrap_or rotate_left \
                              wrapping_add abs_diff saturating_sub";
const TRAIT_METHODS: &str = "new max min abs exp len fill get zero from_bits swap select erf sqrt \
                             global_id unwrap map iter shape sum reverse then";

/// What a name is for, which decides the words that it can be.
#[derive(Clone, Copy)]
pub enum Role {
    /// A function, constant, module or macro.
    Value,
    /// A variable. It cannot be called `None` or `Some`, which a `let` would take for a pattern.
    Variable,
    Type,
    Variant,
    /// A field, a label or an inherent method.
    Member,
    /// A trait's method. It is never `clone` or `default`, whose calls would be ambiguous.
    TraitMethod,
    /// A method of a trait that `u32` implements. It must take a `u32` and return one.
    NumberMethod,
}

/// The names in use in one module.
#[derive(Default)]
pub struct Names {
    items: HashSet<String>,
    members: HashSet<String>,
}

impl Names {
    /// Keeps every identifier that `text` spells out from being drawn.
    pub fn reserve(&mut self, text: &str) {
        for word in text.split(|c: char| !c.is_alphanumeric() && c != '_') {
            self.items.insert(word.to_owned());
            self.members.insert(word.to_owned());
        }
    }

    /// A name that is new in its namespace. Members can have the names of items.
    pub fn draw(&mut self, rng: &mut Rng, role: Role) -> String {
        loop {
            let (words, taken) = match role {
                Role::Value | Role::Variable if rng.u8(..5) == 0 => (TYPES, &mut self.items),
                Role::Value | Role::Variable => (VALUES, &mut self.items),
                Role::Type if rng.u8(..5) == 0 => (VALUES, &mut self.items),
                Role::Type => (TYPES, &mut self.items),
                Role::Variant => (VARIANTS, &mut self.items),
                Role::Member if rng.u8(..6) == 0 => ("clone default", &mut self.members),
                Role::Member | Role::TraitMethod => (TRAIT_METHODS, &mut self.members),
                Role::NumberMethod => (NUMBER_METHODS, &mut self.members),
            };
            let words: Vec<_> = words.split_whitespace().collect();
            let word = words[rng.u32(..words.len() as u32) as usize];
            let name = match rng.u8(..10) {
                0 => word.to_lowercase(),
                1 => word.to_uppercase(),
                2 => word[..1].to_uppercase() + &word[1..],
                _ => word.to_owned(),
            };
            let is_pattern = matches!(role, Role::Variable) && (name == "None" || name == "Some");
            if is_pattern || !taken.insert(name.clone()) {
                continue;
            }
            // A variant is a member of its enum, and `use` can make it an item too.
            if !matches!(role, Role::Variant) || self.members.insert(name.clone()) {
                return name;
            }
        }
    }
}
