//! The sizes and the entries. Memory grows only with the lines that have been read.

use std::any::type_name;

use smallvec::SmallVec;

use super::banner::{Banner, Symmetry};
use super::lines::{Lines, quoted};
use crate::Complex;
use crate::array::cast;
use crate::linalg::Field;
use crate::sparse::check_shape;

/// Each row takes memory even if it is empty, so a file may have only this many,
const FREE_ROWS: usize = 1 << 26;
/// and this many more for each of its entries.
const ROWS_PER_ENTRY: usize = 1024;

type Entry<T> = (usize, usize, T);

/// The shape and the entries, with those that a symmetry implies.
pub(super) fn matrix<T: Field>(
    lines: &mut Lines,
) -> Result<([usize; 2], impl Iterator<Item = Entry<T>>), String> {
    let banner = lines.next(|line| match Banner::parse(line)? {
        Banner { parts: 2, .. } if !T::KIND.is_complex() => {
            Err(format!("the matrix is complex, so it cannot be loaded as {}", type_name::<T>()))
        }
        banner => Ok(banner),
    })?;
    let banner = banner.ok_or("the file is empty")?;
    let sizes = lines.next(|line| sizes(&banner, line))?;
    let (shape, count) = sizes.ok_or_else(|| lines.truncated("before the matrix's sizes"))?;
    let symmetry = banner.symmetry;
    let first_row = |column| match symmetry {
        Symmetry::General => 0,
        Symmetry::Skew => column + 1,
        _ => column,
    };
    let mut positions = (0..shape[1])
        .flat_map(|column| (first_row(column)..shape[0]).map(move |row| (row, column)));
    let mut entries = Vec::new();
    for read in 0..count {
        let position = if banner.is_array { positions.next() } else { None };
        let entry = lines.next(|line| entry::<T>(&banner, shape, position, line))?;
        let entry = entry
            .ok_or_else(|| lines.truncated(format_args!("after {read} of its {count} entries")))?;
        if !(banner.is_array && entry.2.is_zero()) {
            entries.try_reserve(1).map_err(|_| "the host has no memory for more entries")?;
            entries.push(entry);
        }
    }
    lines.next(|_| {
        Err::<(), _>(format!("the header promises {count} entries, but there are more"))
    })?;
    if symmetry != Symmetry::General {
        check_one_half(&mut entries)?;
    }
    let mirrored = move |(row, column, value): Entry<T>| {
        let value: Complex<f64> = cast(value);
        let value = match symmetry {
            Symmetry::General => return None,
            Symmetry::Symmetric => value,
            Symmetry::Skew => -value,
            Symmetry::Hermitian => value.conj(),
        };
        (row != column).then(|| (column, row, cast(value)))
    };
    Ok((shape, entries.into_iter().flat_map(move |entry| [Some(entry), mirrored(entry)]).flatten()))
}

/// The shape, and the number of entries that the file lists.
fn sizes(banner: &Banner, line: &str) -> Result<([usize; 2], usize), String> {
    let names = &["rows", "columns", "entries"][..if banner.is_array { 2 } else { 3 }];
    let sizes: Vec<_> = words(line, names)?.into_iter().map(whole).collect::<Result<_, _>>()?;
    let shape @ [rows, columns] = [sizes[0], sizes[1]];
    check_shape(shape).map_err(|error| error.to_string())?;
    let count = match banner.symmetry {
        Symmetry::General => rows * columns,
        _ if rows != columns => {
            return Err(format!("only a square matrix has a symmetry, but the shape is {shape:?}"));
        }
        Symmetry::Skew => rows * rows.saturating_sub(1) / 2,
        _ => rows * (rows + 1) / 2,
    };
    let count = sizes.get(2).copied().unwrap_or(count);
    if rows.saturating_sub(FREE_ROWS) > count.saturating_mul(ROWS_PER_ENTRY) {
        return Err(format!(
            "{rows} rows are too many for {count} entries: the limit is {FREE_ROWS}, and {ROWS_PER_ENTRY} more for each entry"
        ));
    }
    Ok((shape, count))
}

/// `position` is given in the array format, whose lines have none.
fn entry<T: Field>(
    banner: &Banner,
    shape: [usize; 2],
    position: Option<(usize, usize)>,
    line: &str,
) -> Result<Entry<T>, String> {
    let names =
        ["row", "column", if banner.parts == 2 { "real part" } else { "value" }, "imaginary part"];
    let words = words(line, &names[if banner.is_array { 2 } else { 0 }..2 + banner.parts])?;
    let index = |axis: usize| match whole(words[axis])? {
        index if (1..=shape[axis]).contains(&index) => Ok(index - 1),
        index => Err(format!(
            "{} {index} is not among the matrix's, which run from 1 to {}",
            names[axis], shape[axis]
        )),
    };
    let (row, column) = match position {
        Some(position) => position,
        None => (index(0)?, index(1)?),
    };
    let mut parts = [1.0, 0.0];
    for (part, word) in parts.iter_mut().zip(&words[words.len() - banner.parts..]) {
        *part = real(word, T::KIND.is_double())?;
    }
    if banner.symmetry == Symmetry::Skew && row == column && parts != [0.0; 2] {
        return Err("a skew-symmetric matrix has only zeros on its diagonal".into());
    }
    Ok((row, column, cast(Complex::new(parts[0], parts[1]))))
}

/// One word for each of `names`.
fn words<'a>(line: &'a str, names: &[&str]) -> Result<SmallVec<[&'a str; 4]>, String> {
    // Fortran writes a complex number as `(1.0,2.0)`. Any other comma could be a decimal one.
    let has_pair = line.ends_with(')');
    let is_gap = |c: char| c.is_whitespace() || has_pair && "(,)".contains(c);
    let words: SmallVec<_> = line.split(is_gap).filter(|word| !word.is_empty()).collect();
    if words.len() == names.len() {
        return Ok(words);
    }
    Err(format!("expected {} with spaces between them, found {}", names.join(", "), quoted(line)))
}

/// An index or a size. MATLAB's `save -ascii` and NumPy's `savetxt` write them as floats.
fn whole(word: &str) -> Result<usize, String> {
    word.parse().or_else(|_| match real(word, true) {
        Ok(x) if x >= 0.0 && x.fract() == 0.0 => Ok(x as usize),
        _ => Err(format!("{} is not a whole number from 0 up", quoted(word))),
    })
}

/// A number that is rounded once, to `f64` or to `f32`.
fn real(word: &str, is_double: bool) -> Result<f64, String> {
    let parse = |text: &str| {
        if is_double { text.parse().ok() } else { text.parse::<f32>().ok().map(f64::from) }
    };
    // Fortran marks an exponent with `D` or `Q`, and one of three digits with only its sign.
    let of_fortran = || match word.rfind(['+', '-']).map(|sign| word.split_at(sign)) {
        Some((digits, exponent))
            if digits.contains('.')
                && exponent.len() == 4
                && !word.contains(char::is_alphabetic) =>
        {
            parse(&format!("{digits}e{exponent}"))
        }
        _ => parse(&word.replace(['d', 'D', 'q', 'Q'], "e")),
    };
    match parse(word).or_else(of_fortran) {
        Some(x) if x.is_infinite() && word.contains(|c: char| c.is_ascii_digit()) => Err(format!(
            "{} is beyond the range of {}",
            quoted(word),
            if is_double { "f64" } else { "f32" }
        )),
        Some(x) => Ok(x),
        None => Err(format!("{} is not a number", quoted(word))),
    }
}

/// Fails if an entry and its mirror image are both listed. Filling in would then double each.
fn check_one_half<T>(entries: &mut [Entry<T>]) -> Result<(), String> {
    if entries.iter().all(|entry| entry.0 >= entry.1) {
        return Ok(());
    }
    let pair = |&(row, column, _): &Entry<T>| (row.max(column), row.min(column));
    entries.sort_by_key(pair);
    match entries.windows(2).find(|two| pair(&two[0]) == pair(&two[1]) && two[0].0 != two[1].0) {
        None => Ok(()),
        Some(two) => Err(format!(
            "the header declares a symmetry, but both `{0} {1}` and `{1} {0}` are listed; list one half, or declare `general`",
            two[0].0 + 1,
            two[0].1 + 1
        )),
    }
}
