//! Reads NumPy's notation for `einsum`, and checks it against the operands' shapes.

use super::Sum;
use crate::{Error, Result};

/// An index as the notation names it. The order is that of an implicit result.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Name {
    /// An axis under `...`, where -1 is the last.
    Ellipsis(isize),
    Letter(char),
}

/// The letters of one operand or of the result, before and after its `...`.
struct Subscripts<'a> {
    text: &'a str,
    before: &'a str,
    after: Option<&'a str>,
}

type Parsed<T> = std::result::Result<T, String>;

impl<'a> Subscripts<'a> {
    fn new(text: &'a str) -> Parsed<Self> {
        let (before, after) = text.split_once("...").map_or((text, None), |(a, b)| (a, Some(b)));
        let own = Self { text, before, after };
        let stray = own.letters().find(|letter| !letter.is_ascii_alphabetic());
        match stray {
            None => Ok(own),
            Some('.') => Err(format!("`{text}` has a `.` that is not part of its only `...`")),
            Some(other) => Err(format!(
                "{other:?} is not an index; write ASCII letters and `...`, with `,` between operands and \
                 one `->` before the result"
            )),
        }
    }

    fn letters(&self) -> impl Iterator<Item = char> {
        self.before.chars().chain(self.after.unwrap_or("").chars())
    }

    /// The name of each axis, if `...` stands for so many.
    fn names(&self, hidden: usize) -> Vec<Name> {
        let mut names: Vec<_> = self.letters().map(Name::Letter).collect();
        let at = self.before.len();
        names.splice(at..at, (-hidden.cast_signed()..0).map(Name::Ellipsis));
        names
    }
}

pub(super) fn parse(notation: &str, shapes: &[&[usize]]) -> Result<Sum> {
    let text: String = notation.split_whitespace().collect();
    sum_of(&text, shapes).map_err(|reason| {
        Error::shape(format!("`einsum` of {notation:?} and shapes {shapes:?}: {reason}"))
    })
}

fn sum_of(text: &str, shapes: &[&[usize]]) -> Parsed<Sum> {
    let (inputs, output) = text.split_once("->").map_or((text, None), |(a, b)| (a, Some(b)));
    let inputs = inputs.split(',').map(Subscripts::new).collect::<Parsed<Vec<_>>>()?;
    if inputs.len() != shapes.len() {
        let (named, given) = (inputs.len(), shapes.len());
        return Err(format!("the number of operands is {given}, but the notation has {named}"));
    }
    let inputs = inputs.iter().zip(shapes).map(|(own, shape)| names_of_input(own, shape));
    let inputs = inputs.collect::<Parsed<Vec<_>>>()?;
    let mut names = inputs.concat();
    names.sort_unstable();
    let output = match output {
        Some(text) => names_of_output(&Subscripts::new(text)?, &names)?,
        None => {
            let is_kept = |run: &&[Name]| run.len() == 1 || matches!(run[0], Name::Ellipsis(_));
            names.chunk_by(Name::eq).filter(is_kept).map(|run| run[0]).collect()
        }
    };
    names.dedup();
    let index = |name: &Name| names.partition_point(|other| other < name);
    let mut lens = vec![1; names.len()];
    for (name, &len) in inputs.iter().flatten().zip(shapes.iter().copied().flatten()) {
        match (lens[index(name)], name) {
            (1, _) => lens[index(name)] = len,
            (known, _) if len == known || len == 1 => {}
            (known, Name::Letter(letter)) => {
                return Err(format!("`{letter}` has the lengths {known} and {len}"));
            }
            (known, Name::Ellipsis(_)) => {
                return Err(format!("the lengths {known} and {len} under `...` do not broadcast"));
            }
        }
    }
    let indices = |names: &Vec<Name>| names.iter().map(index).collect();
    Ok(Sum { lens, inputs: inputs.iter().map(indices).collect(), output: indices(&output) })
}

fn names_of_input(own: &Subscripts<'_>, shape: &[usize]) -> Parsed<Vec<Name>> {
    let text = own.text;
    let hidden = shape.len().checked_sub(own.letters().count());
    let Some(hidden) = hidden.filter(|&hidden| hidden == 0 || own.after.is_some()) else {
        return Err(format!("`{text}` does not have one index for each axis of shape {shape:?}"));
    };
    let names = own.names(hidden);
    let axes = || names.iter().zip(shape);
    if axes().any(|(name, len)| axes().any(|other| other.0 == name && other.1 != len)) {
        return Err(format!("`{text}` takes a diagonal of unequal axes of shape {shape:?}"));
    }
    Ok(names)
}

/// `known` are the operands' names, sorted.
fn names_of_output(own: &Subscripts<'_>, known: &[Name]) -> Parsed<Vec<Name>> {
    for letter in own.letters() {
        if !known.contains(&Name::Letter(letter)) {
            return Err(format!("the result has `{letter}`, which no operand has"));
        }
        if own.letters().filter(|&other| other == letter).count() > 1 {
            return Err(format!("the result has `{letter}` more than once"));
        }
    }
    match (known.first(), own.after) {
        (Some(Name::Ellipsis(_)), None) => Err("the result lacks the operands' `...`".into()),
        (Some(Name::Ellipsis(first)), _) => Ok(own.names(first.unsigned_abs())),
        _ => Ok(own.names(0)),
    }
}
