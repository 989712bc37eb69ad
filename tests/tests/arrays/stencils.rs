//! Expressions over nearby views of one array.

use crate::model::*;
use rocarray::prelude::*;
use rocarray::{Number, Operand, Result};
use rocarray_tests::Random;
use std::ops::{Add, Sub};

/// Each view's first line and position.
type Taps<'t> = &'t [[usize; 2]];

const CROSS: Taps = &[[0, 1], [2, 1], [1, 0], [1, 2]];

/// Writes the first tap less the others into the inside of a larger array, whose border must stay.
/// The input is a whole array, so a load that strays past a line's end can leave it.
fn check<T>(random: &mut Random, [planes, rows, cols]: [usize; 3], taps: Taps) -> Result<()>
where
    T: Sample + Number + Sub<Output = T>,
{
    let [down, across] = [0, 1].map(|axis| taps.iter().map(|tap| tap[axis]).max().unwrap());
    let (pitch, border) = (cols + across, 1 + random.below(40));
    let host = Host::<T>::random(random, &[planes, rows + down, pitch]);
    let u = host.upload();
    let view = |&[y, x]: &[usize; 2]| u.slice(s![.., y..y + rows, x..x + cols]).unwrap();
    let stencil = taps[1..].iter().fold(view(&taps[0]).into_expr(), |sum, tap| sum - view(tap));

    let shape = [planes, rows, border + cols + 2];
    let mut out = RocArray::full(shape, T::of(99))?;
    out.slice_mut(s![.., .., border..border + cols])?.assign(stencil)?;
    let expected = Host::from_fn(&shape, |k| {
        let (line, x) = (k / shape[2], (k % shape[2]).wrapping_sub(border));
        let y = line + line / rows * down;
        let terms = taps.iter().map(|tap| host.data[(y + tap[0]) * pitch + x + tap[1]]);
        if x < cols { terms.reduce(T::sub).unwrap() } else { T::of(99) }
    });
    assert_same(&Host::of(out.into_expr()), &expected, (shape, taps));
    Ok(())
}

#[test]
fn a_stencil_of_overlapping_views_matches_the_host() -> Result<()> {
    for [rows, cols] in [[3, 3], [10, 514], [19, 771], [34, 1026], [35, 1541]] {
        let host = Host::<f32>::random(&mut Random(4), &[rows, cols]);
        let u = host.upload();
        let sum = u.slice(s![..-2, 1..-1])?
            + u.slice(s![2.., 1..-1])?
            + u.slice(s![1..-1, ..-2])?
            + u.slice(s![1..-1, 2..])?;
        let expected = Host::from_fn(&[rows - 2, cols - 2], |k| {
            let at = (k / (cols - 2) + 1) * cols + k % (cols - 2) + 1;
            [at - cols, at + cols, at - 1, at + 1].map(|at| host.data[at]).iter().sum::<f32>()
                * 0.25
        });
        assert_same(&Host::of(sum * 0.25), &expected, [rows, cols]);
    }
    Ok(())
}

#[test]
fn lines_start_anywhere_in_a_vector_and_end_anywhere_in_a_tile() -> Result<()> {
    let random = &mut Random(1);
    for [rows, cols] in [[1, 1], [8, 512], [17, 769], [32, 1024], [33, 1023], [9, 1539], [70, 527]]
    {
        check::<i8>(random, [1, rows, cols], CROSS)?;
        check::<f16>(random, [1, rows, cols], CROSS)?;
        check::<f32>(random, [1, rows, cols], CROSS)?;
        check::<f64>(random, [1, rows, cols], CROSS)?;
    }
    Ok(())
}

#[test]
fn random_taps_in_any_order_match_the_host() -> Result<()> {
    let random = &mut Random(2);
    for case in 0..cases(6) {
        let taps: Vec<_> =
            (0..2 + random.below(11)).map(|_| [random.below(3), random.below(11)]).collect();
        let shape = [1 + random.below(3), 8 + random.below(30), 512 + random.below(300)];
        [check::<f32>, check::<i16>, check::<i64>][case % 3](random, shape, &taps)?;
    }
    Ok(())
}

#[test]
fn other_operands_and_types_join_a_stencil() -> Result<()> {
    let (random, [rows, cols]) = (&mut Random(3), [19, 601]);
    let (u, row, column, old) = (
        Host::<i16>::random(random, &[rows + 1, cols + 1]),
        Host::<f64>::random(random, &[cols]),
        Host::<f32>::random(random, &[rows, 1]),
        Host::<f64>::random(random, &[rows, cols]),
    );
    let (grid, mut out) = (u.upload(), old.upload());
    let (across, down) = (row.upload(), column.upload());
    let slope = grid.slice(s![1.., 1..])? - grid.slice(s![..-1, ..-1])?;
    out.update(|out| out + slope.cast::<f64>() + &across + down.cast::<f64>())?;
    let slopes = Host::from_fn(&[rows, cols], |k| {
        let at = k + k / cols;
        f64::from(u.data[at + cols + 2] - u.data[at]) + f64::from(column.data[k / cols])
    });
    let expected = old.zip(&slopes, f64::add).zip(&row, f64::add);
    assert_same(&Host::of(out.into_expr()), &expected, [rows, cols]);
    Ok(())
}

#[test]
fn a_fault_in_a_stencil_counts_each_element_once() -> Result<()> {
    let (rows, cols) = (9, 700);
    let u = RocArray::<i32>::ones([rows + 1, cols])?;
    let quotient = (1 / (u.slice(s![1.., ..])? - u.slice(s![..-1, ..])?)).to_vec();
    let error = quotient.unwrap_err();
    let [fault] = error.faults() else { panic!("{error}") };
    assert_eq!((fault.reason(), fault.failed_items()), ("attempt to divide by zero: 1 / 0", 6300));
    Ok(())
}
