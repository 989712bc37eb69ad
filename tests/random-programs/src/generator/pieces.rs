//! Pieces are what programs are made of. Each has some items, and a body that uses them to compute
//! a `u32` from the `u32` variable `x`.
//!
//! Most are in the folder `pieces`: a line `=== title`, the items, a line `---`, and the body, in
//! the notation of `template.rs`. A program that has none of `hazards.txt` should not be refused.
//! Besides unmarked code, that file has what rocarray need not run even when it is marked: a user's macros
//! with standard names, and calls for which two methods compete.

use super::Generator;

const ORDINARY: [&str; 4] = [
    include_str!("../../pieces/functions.txt"),
    include_str!("../../pieces/types.txt"),
    include_str!("../../pieces/traits.txt"),
    include_str!("../../pieces/standard.txt"),
];
const HAZARDS: [&str; 1] = [include_str!("../../pieces/hazards.txt")];

/// What stands between a piece's items and its body.
pub const DIVIDER: &str = "---\n";

pub struct Piece {
    pub title: &'static str,
    pub template: String,
}

impl Generator {
    pub(super) fn ordinary_piece(&mut self) -> Piece {
        match self.below(10) {
            0 => self.nested_scopes(),
            1 => self.competing_methods(false),
            _ => self.piece_from(&ORDINARY),
        }
    }

    pub(super) fn hazard(&mut self) -> Piece {
        if self.one_in(7) { self.competing_methods(true) } else { self.piece_from(&HAZARDS) }
    }

    fn piece_from(&mut self, files: &[&'static str]) -> Piece {
        let all: Vec<_> = files.iter().flat_map(|file| file.split("=== ").skip(1)).collect();
        let (title, template) = self.pick(&all).split_once('\n').expect("a piece has a body");
        Piece { title, template: template.trim_end().to_owned() }
    }
}
