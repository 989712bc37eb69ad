//! Scans of a hand-made [`Formula`], compared with scans of its stored elements.

use std::sync::Arc;

use num_complex::Complex;
use rocarray_tests::found;
use smallvec::smallvec;

use super::*;
use crate::AsArray;
use crate::base::element::Type;
use crate::ir::{BinOp, Builder, Op, Space, Stmt, Temp};
use crate::launch::computed::{Computed, Formula, Instances};
use crate::prelude::*;

/// The sum of two contiguous arrays, whose addresses are its words.
struct Sum(Type, Instances);

impl Formula for Sum {
    fn words(&self) -> usize {
        2
    }

    fn read(&self, ir: &mut Builder, words: &[Temp], position: Temp, count: usize) -> Vec<Temp> {
        let [a, b] = [words[0], words[1]].map(|word| {
            let start = ir.temp(self.0.pointer(), Op::Reinterpret(word), Space::ReadOnly);
            ir.block.push(Stmt::Define(start));
            let address = ir.offset(start, position);
            if count == 1 {
                return vec![ir.load(address)];
            }
            let all =
                ir.define(Type::Array(Arc::new(self.0.clone()), count), Op::LoadWide(address));
            (0..count).map(|n| ir.define(self.0.clone(), Op::Part(all, n))).collect()
        });
        a.into_iter().zip(b).map(|(a, b)| ir.binary(BinOp::Add, a, b)).collect()
    }

    fn variants(&self) -> &Instances {
        &self.1
    }
}

fn sum<'a, T: Element>(a: &'a RocArray<T>, b: &'a RocArray<T>) -> Source<'a, T> {
    let (formula, reads) =
        (Arc::new(Sum(T::ty(), Instances::default())), [a, b].map(|x| x.raw().buffer));
    let words = smallvec![reads[0].address(), reads[1].address()];
    let (reads, parts) = (reads.into_iter().collect(), Default::default());
    let computed = Computed { formula, words, reads, parts, len: a.len() };
    Source::Computed(computed, a.device().clone())
}

fn on_gpu() -> Result<bool> {
    Ok(found("gpu", !Device::current()?.is_cpu()))
}

/// Checks the scan of `a + b`, where each has the elements `value` and `lanes` counts `I`s.
fn check<T, I, A, O, const OP: u8, const WIDTH: usize>(
    lanes: Lanes,
    value: fn(usize) -> T,
) -> Result<()>
where
    T: Element + std::ops::Add<Output = T>,
    I: Number + Stored<A>,
    A: Accumulator<OP> + Stored<A>,
    O: Stored<A> + PartialEq,
{
    let len = lanes.outer * lanes.len * lanes.inner * size_of::<I>() / size_of::<T>();
    let array = |each: &dyn Fn(usize) -> T| RocArray::from(&(0..len).map(each).collect::<Vec<_>>());
    let (a, b) = (array(&value), array(&|i| value(i + 7)));
    let stored = array(&|i| value(i) + value(i + 7));
    let scanned = |x: Line<'_, T>| scan::<I, A, O, OP, WIDTH>(x.bits(), lanes)?.to_vec();
    assert!(scanned(sum(&a, &b).line())? == scanned(Line::of(&stored))?);
    Ok(())
}

#[test]
fn computed_elements_scan_to_the_bits_of_stored_ones() -> Result<()> {
    if !on_gpu()? {
        return Ok(());
    }
    let wave = |i: usize| (i as f32).sin();
    check::<f32, f32, f32, f32, SUM, 4>(Lanes::line(20_003), wave)?;
    // The kernel reads signed integers as unsigned ones.
    let rows = Lanes { outer: 3, len: 1501, inner: 1 };
    check::<i64, u64, u64, u64, SUM, 2>(rows, |i| i as i64 % 13 - 8)?;
    // The parts of complex numbers are columns, and these are long enough for two passes.
    let parts = Lanes { outer: 1, len: 4200, inner: 6 };
    check::<_, f32, f32, f32, SUM, 4>(parts, |i| Complex::new(i as f32, (i as f32).cos()))
}

#[test]
fn a_computed_operand_passes_on_the_marks_of_what_it_reads() -> Result<()> {
    if !on_gpu()? {
        return Ok(());
    }
    let good = RocArray::from(&[1.0f32]);
    let stream = Stream::new()?;
    let marked = stream.scope(|| good.gather(&RocArray::from(&[9u32])))?;
    let scanned = scan::<f32, f32, f32, SUM, 4>(sum(&good, &marked).line(), Lanes::line(1))?;
    let read = std::thread::scope(|scope| scope.spawn(|| scanned.to_vec()).join().unwrap());
    assert!(read.unwrap_err().to_string().contains("the index is 9"));
    let _ = stream.synchronize();
    Ok(())
}
