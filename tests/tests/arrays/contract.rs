//! Examples of each promise about slices of expressions, updates, owned operands and errors.

use rocarray::prelude::*;
use rocarray::{Error, Operand, Result};
use rocarray_tests::alone;
use std::panic::Location;

/// 0, 1, 2 and so on, in this shape.
fn counting<const N: usize>(shape: [usize; N]) -> RocArray<i32> {
    let len: usize = shape.iter().product();
    RocArray::from((0..len as i32).collect::<Vec<_>>()).reshape(shape).unwrap()
}

#[track_caller]
fn gives(expr: Expr<'_, i32>, shape: &[usize], elements: &[i32]) {
    let array = expr.eval().unwrap();
    assert_eq!((array.shape(), &array.to_vec().unwrap()[..]), (shape, elements));
}

#[test]
fn at_slices_arrays_views_and_expressions() -> Result<()> {
    let mut m = counting([3, 4]);
    gives(m.at(s![1.., 1..;2]), &[2, 2], &[5, 7, 9, 11]);
    gives(m.at(s![-1]), &[4], &[8, 9, 10, 11]);
    gives(m.at(s![1, 2]), &[], &[6]);
    gives(m.at(s![1..1]), &[0, 4], &[]);
    gives(m.t().at(s![1]), &[3], &[1, 5, 9]);
    gives((&m * 2).at(s![..;-1]).at(s![0]), &[4], &[16, 18, 20, 22]);
    gives(m.view_mut().at(s![0]), &[4], &[0, 1, 2, 3]);
    Ok(())
}

#[test]
fn an_expression_has_the_views_of_an_array() {
    let (m, row) = (counting([2, 3]), RocArray::from(&[10, 20, 30]));
    let e = &m + &row;
    gives(e.slice(s![.., 1..]), &[2, 2], &[21, 32, 24, 35]);
    gives(e.t(), &[3, 2], &[10, 13, 21, 24, 32, 35]);
    gives(e.insert_axis(1).permute([2, 1, 0]), &[3, 1, 2], &[10, 13, 21, 24, 32, 35]);
    gives(e.reverse(1), &[2, 3], &[32, 21, 10, 35, 24, 13]);
    gives(e.slice(s![.., ..1]).broadcast([2, 2]), &[2, 2], &[10, 10, 13, 13]);
    // No strides describe this one, so a view of an array would refuse it.
    gives(e.t().reshape([2, 3]), &[2, 3], &[10, 13, 21, 24, 32, 35]);
}

#[test]
fn slices_of_one_expression_combine() -> Result<()> {
    let f = RocArray::from(&[0.0f32, 1.0, 4.0, 9.0, 16.0, 25.0]);
    let lap = 4.0 * f.at(s![1..-1]) - f.at(s![2..]) - f.at(s![..-2]);
    let flux = lap.slice(s![1..]) - lap.slice(s![..-1]);
    assert_eq!(flux.to_vec()?, [6.0, 10.0, 14.0]);
    Ok(())
}

#[test]
fn diagonals_and_triangles_are_of_the_last_two_axes() {
    let m = counting([3, 4]);
    gives(m.diagonal(0), &[3], &[0, 5, 10]);
    gives(m.diagonal(2), &[2], &[2, 7]);
    gives(m.diagonal(-1), &[2], &[4, 9]);
    gives(m.triu(1), &[3, 4], &[0, 1, 2, 3, 0, 0, 6, 7, 0, 0, 0, 11]);
    gives(m.triu(-1), &[3, 4], &[0, 1, 2, 3, 4, 5, 6, 7, 0, 9, 10, 11]);
    gives(m.tril(0), &[3, 4], &[0, 0, 0, 0, 4, 5, 0, 0, 8, 9, 10, 0]);
    let batch = counting([2, 2, 2]);
    gives(batch.diagonal(0), &[2, 2], &[0, 3, 4, 7]);
    gives(batch.tril(-1), &[2, 2, 2], &[0, 0, 2, 0, 0, 0, 6, 0]);
}

#[test]
fn any_offset_or_shift_is_allowed() {
    let m = counting([2, 2]);
    for far in [2, 1000, isize::MAX] {
        gives(m.diagonal(far), &[0], &[]);
        gives(m.diagonal(-far), &[0], &[]);
        gives(m.triu(far), &[2, 2], &[0; 4]);
        gives(m.tril(far), &[2, 2], &[0, 1, 2, 3]);
    }
    gives(m.diagonal(isize::MIN), &[0], &[]);
    gives(m.triu(isize::MIN), &[2, 2], &[0, 1, 2, 3]);
    gives(m.roll(1, isize::MAX), &[2, 2], &[1, 0, 3, 2]);
    gives(m.roll(1, isize::MIN), &[2, 2], &[0, 1, 2, 3]);
}

#[test]
fn windows_rolls_and_pads_are_as_in_numpy() {
    let m = counting([3, 2]);
    gives(m.windows(0, 2), &[2, 2, 2], &[0, 2, 1, 3, 2, 4, 3, 5]);
    gives(m.windows(0, 3), &[1, 2, 3], &[0, 2, 4, 1, 3, 5]);
    gives(m.roll(0, 1), &[3, 2], &[4, 5, 0, 1, 2, 3]);
    gives(m.roll(0, -4), &[3, 2], &[2, 3, 4, 5, 0, 1]);
    gives(m.pad(1, 1, 2, 9), &[3, 5], &[9, 0, 1, 9, 9, 9, 2, 3, 9, 9, 9, 4, 5, 9, 9]);
    // The border is the value itself, whatever the expression would make of it.
    gives((&m + 1).pad(0, 1, 0, 0), &[4, 2], &[0, 0, 1, 2, 3, 4, 5, 6]);
    let empty = counting([0]);
    gives(empty.roll(0, 3), &[0], &[]);
    gives(empty.pad(0, 1, 1, 7), &[2], &[7, 7]);
}

#[test]
fn assign_at_writes_only_its_slice() -> Result<()> {
    let (a, mut b) = (counting([3, 4]).cast::<f32>().eval()?, RocArray::<f32>::zeros([3, 4])?);
    b.assign_at(s![1..-1, 1..-1], 0.25 * (a.at(s![..-2, 1..-1]) + a.at(s![2.., 1..-1])))?;
    b.assign_at(s![0, ..;3], 7.0)?;
    b.t_mut().assign_at(s![2.., -1], a.at(s![0, 1]))?;
    assert_eq!(b.to_vec()?, [7.0, 0.0, 0.0, 7.0, 0.0, 2.5, 3.0, 0.0, 0.0, 0.0, 1.0, 1.0]);
    Ok(())
}

#[test]
fn an_update_reads_before_it_writes() -> Result<()> {
    let mut p = counting([2, 3]);
    p.update_at(s![.., -1], |p| p.at(s![.., -2]))?;
    assert_eq!(p.to_vec()?, [0, 1, 1, 3, 4, 4]);

    // Longer than a group, so that a wrong order would show.
    let n = 3000;
    let mut x = counting([n as usize]);
    x.update_at(s![1..], |x| x.at(s![..-1]))?;
    assert!(x.to_vec()?.into_iter().eq([0].into_iter().chain(0..n - 1)));
    x.update_at(s![..-1], |x| x.at(s![1..]))?;
    assert!(x.to_vec()?.into_iter().eq((0..n - 1).chain([n - 2])));

    // Each of these reads from the address that it writes to, in another order.
    let mut m = counting([50, 50]);
    m.update(|m| m.into_expr().t())?;
    assert!(m.to_vec()?.into_iter().eq((0..2500).map(|k| k % 50 * 50 + k / 50)));
    m.update(|m| m - m.at(s![.., ..1]))?;
    assert!(m.to_vec()?.into_iter().eq((0..2500).map(|k| k % 50 * 50)));
    Ok(())
}

#[test]
fn an_update_may_copy_a_row_onto_itself() -> Result<()> {
    let mut m = counting([3, 8]);
    m.update_at(s![..;2], |m| m.at(s![..2]))?;
    assert_eq!(m.to_vec()?, Vec::from_iter((0..16).chain(8..16)));
    Ok(())
}

#[test]
fn floyd_warshall_finds_the_shortest_paths() -> Result<()> {
    // A ring with edges of length 1.
    let n = 5;
    let hops = |k: usize| ((k % n + n - k / n) % n) as i32;
    let edges: Vec<_> = (0..n * n).map(|k| if hops(k) <= 1 { hops(k) } else { 99 }).collect();
    let mut d = RocArray::from(&edges).reshape([n, n])?;
    for k in 0..n {
        d.update(|d| d.minimum(d.at(s![.., k..k + 1]) + d.at(s![k])))?;
    }
    assert!(d.to_vec()?.into_iter().eq((0..n * n).map(hops)));
    Ok(())
}

#[test]
fn an_update_without_real_overlap_makes_no_temporary() {
    alone(|| {
        let (mut p, pool) = (counting([40, 60]), Device::current().unwrap().pool());
        let mut in_place = |what: &str, update: &dyn Fn(&mut RocArray<i32>) -> Result<()>| {
            let before = pool.stats().allocations;
            update(&mut p).unwrap();
            assert_eq!(pool.stats().allocations, before, "{what}");
        };
        in_place("the same positions", &|p| p.update_at(s![1..], |p| p.at(s![1..]) * 2));
        in_place("two halves", &|p| p.update_at(s![..20], |p| p.at(s![20..])));
        in_place("two columns", &|p| p.update_at(s![.., -1], |p| p.at(s![.., -2])));
        in_place("left and right", &|p| p.update_at(s![.., ..30], |p| p.at(s![.., 30..])));
        in_place("even and odd", &|p| p.update_at(s![.., ..;2], |p| p.at(s![.., 1..;2])));
        in_place("two transposes", &|p| p.update(|p| p.into_expr().t().t() * 2));
        assert_eq!(p.get([0, 0]).unwrap(), 4 * (20 * 60 + 31));
    });
}

#[test]
fn a_slice_evaluates_only_what_it_selects() -> Result<()> {
    let d = RocArray::from(&[1i32, 2, 3, 0, 4, 6]).reshape([2, 3])?;
    let q = 12 / &d;
    gives(q.slice(s![.., 1..]), &[2, 2], &[6, 4, 3, 2]);
    gives(q.reshape(6).slice(s![..;2]), &[3], &[12, 4, 3]);
    gives(q.t().reshape(6).slice(s![2..]), &[4], &[6, 3, 4, 2]);
    gives(q.roll(1, 1).slice(s![.., ..;2]), &[2, 2], &[4, 6, 2, 3]);
    gives(q.pad(0, 1, 0, 7).slice(s![..2]), &[2, 3], &[7, 7, 7, 12, 6, 4]);
    // The padding lies next to the zero.
    gives(q.pad(1, 2, 0, 7).slice(s![.., ..2]), &[2, 2], &[7; 4]);
    gives(q.max_axis(0).slice(s![1..]), &[2], &[6, 4]);
    gives((&q - q.min_axis(1).insert_axis(1)).slice(s![0]), &[3], &[8, 2, 0]);
    gives(q.diagonal(0), &[2], &[12, 3]);
    synchronize()?;

    let error = q.slice(s![1..]).to_vec().unwrap_err();
    assert_eq!(error.faults()[0].reason(), "attempt to divide by zero: 12 / 0");
    Ok(())
}

#[test]
fn an_owned_array_stands_beside_an_operator() -> Result<()> {
    let (b, owned) = (RocArray::from(&[1.0f32, 2.0]), || RocArray::from(&[3.0f32, 5.0]));
    assert_eq!((owned() - &b).to_vec()?, [2.0, 3.0]);
    assert_eq!((&b * owned()).to_vec()?, [3.0, 10.0]);
    assert_eq!((b.view() - owned()).to_vec()?, [-2.0, -3.0]);
    assert_eq!((&b * 2.0 - owned()).to_vec()?, [-1.0, -1.0]);
    assert_eq!((2.0 * owned()).to_vec()?, [6.0, 10.0]);
    assert_eq!((owned() * 2.0).to_vec()?, [6.0, 10.0]);
    assert_eq!((-owned()).to_vec()?, [-3.0, -5.0]);
    assert_eq!((owned() + owned()).to_vec()?, [6.0, 10.0]);
    let mut y = owned();
    y += owned();
    assert_eq!(y.to_vec()?, [6.0, 10.0]);

    let x = RocArray::from(&[1.0f32, 2.0, 3.0, 4.0]).reshape([2, 2])?;
    assert_eq!((x.matmul(&x)? + &b).to_vec()?, [8.0, 12.0, 16.0, 24.0]);
    Ok(())
}

#[test]
fn an_expression_keeps_its_owned_array_alive_and_unchanged() {
    alone(|| {
        let pool = Device::current().unwrap().pool();
        let before = pool.stats().in_use;
        let e = counting([3]) + 1;
        let copy = e.clone();
        // This would take the memory of the first array, were that free.
        let other = RocArray::from(&[7, 7, 7]);
        gives(e, &[3], &[1, 2, 3]);
        gives(copy, &[3], &[1, 2, 3]);
        drop(other);
        assert_eq!(pool.stats().in_use, before);
    });
}

#[test]
fn products_and_algorithms_read_expressions() -> Result<()> {
    let x = RocArray::from(&[1.0f32, 2.0, 3.0, 4.0]).reshape([2, 2])?;
    assert_eq!(x.matmul(&(&x * 2.0).t())?.to_vec()?, [10.0, 22.0, 22.0, 50.0]);
    assert_eq!(x.triu(0).matmul(&x)?.to_vec()?, [7.0, 10.0, 12.0, 16.0]);
    assert_eq!(x.roll(1, 1).cumsum(1)?.to_vec()?, [2.0, 3.0, 4.0, 7.0]);
    assert_eq!((-&x).reshape(4).sorted()?.to_vec()?, [-4.0, -3.0, -2.0, -1.0]);
    Ok(())
}

#[track_caller]
fn names_this_line(error: Error) {
    let (caller, text) = (Location::caller(), error.to_string());
    let place = format!("{}:{}", caller.file(), caller.line());
    let mut rests = text.split(&place).skip(1);
    let is_named = rests.any(|rest| !rest.starts_with(|c: char| c.is_ascii_digit()));
    assert!(is_named, "`{text}` does not name {place}");
}

/// Builds on `mistake` and runs it, all on other lines than the caller's.
fn error_of(mistake: Expr<'_, i32>) -> Error {
    (mistake + 1).t().abs().to_vec().unwrap_err()
}

#[test]
fn a_mistake_names_the_line_that_made_it() {
    let (m, v) = (counting([2, 3]), counting([2]));
    let e = &m * 2;
    names_this_line(error_of(&m + &v));
    names_this_line(error_of(&e * counting([2])));
    names_this_line(error_of(counting([2]) - &e));
    names_this_line(error_of(e.maximum(&v)));
    names_this_line(error_of(select(v.gt(0), &m, 0)));
    names_this_line(error_of(e.max_axis(2)));
    names_this_line(error_of(m.at(s![2])));
    names_this_line(error_of(m.at(s![.., .., ..])));
    names_this_line(error_of(e.slice(s![.., 1..4])));
    names_this_line(error_of(e.slice(s![..;0])));
    names_this_line(error_of(e.permute([0, 0])));
    names_this_line(error_of(e.reshape(5)));
    names_this_line(error_of(e.broadcast([3, 3])));
    names_this_line(error_of(e.reverse(2)));
    names_this_line(error_of(e.insert_axis(3)));
    names_this_line(error_of(v.diagonal(0)));
    names_this_line(error_of(v.triu(0)));
    names_this_line(error_of(v.tril(0)));
    names_this_line(error_of(m.windows(1, 0)));
    names_this_line(error_of(m.windows(1, 4)));
    names_this_line(error_of(m.windows(2, 1)));
    names_this_line(error_of(m.roll(2, 1)));
    names_this_line(error_of(m.pad(2, 1, 1, 0)));
    names_this_line(error_of(m.pad(0, usize::MAX, 1, 0)));
}

#[test]
fn a_mistake_in_an_update_names_its_line_and_changes_nothing() -> Result<()> {
    let (mut m, v) = (counting([2, 3]), counting([2]));
    names_this_line(m.assign_at(s![2], 0).unwrap_err());
    names_this_line(m.update_at(s![.., 3], |m| m.at(s![.., 0])).unwrap_err());
    names_this_line(m.update(|m| m.at(s![5])).unwrap_err());
    assert!(matches!(m.assign_at(s![0], &v), Err(Error::Shape { .. })));
    assert!(matches!(m.update_at(s![0], |m| m), Err(Error::Shape { .. })));
    assert_eq!(m.to_vec()?, [0, 1, 2, 3, 4, 5]);
    Ok(())
}

/// Each statement would stop compiling if the API were widened in one tempting way.
#[test]
fn inference_in_released_programs_still_works() -> Result<()> {
    let (x, k) = (counting([2, 2]), 3);
    let borrowed = x.into_expr();
    assert_eq!(x.to_vec()?, borrowed.to_vec()?);
    assert_eq!(RocArray::<i32>::zeros(1 << k)?.len(), 8);
    assert_eq!(x.reverse("1".parse().unwrap())?.to_vec()?, [1, 0, 3, 2]);
    assert_eq!(x.insert_axis(1u8.into())?.shape(), [2, 1, 2]);
    assert_eq!(select(x.gt(1), 1.0, 0.0).to_vec()?, [0.0, 0.0, 1.0, 1.0]);
    Ok(())
}

/// A thread reuses the memory of its nodes, and frees it when it ends.
#[test]
fn expressions_may_be_dropped_at_any_point_in_a_threads_life() {
    thread_local! {
        static LAST: std::cell::Cell<Option<Expr<'static, i32>>> = const { std::cell::Cell::new(None) };
    }
    let work = || -> Result<()> {
        // Made before the thread's first node, so that it is dropped after the spare ones.
        LAST.set(None);
        let x = RocArray::<i32>::ones([1, 2, 1, 1, 3])?;
        for terms in [400, 3, 400] {
            assert!((&x + RocArray::<i32>::ones(2)?).shape().is_err());
            let sum = (0..terms).fold(x.clone() * 2, |sum, _| sum + &x);
            assert_eq!(sum.to_vec()?, [2 + terms; 6]);
        }
        LAST.set(Some(x + 1));
        Ok(())
    };
    std::thread::spawn(work).join().unwrap().unwrap();
}
