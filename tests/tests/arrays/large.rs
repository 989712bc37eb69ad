//! Arrays whose positions do not fit in 32 bits. The first test needs about 14 GiB on a real GPU.

use rocarray::Result;
use rocarray::prelude::*;
use rocarray_tests::{Child, has};

#[test]
fn positions_past_two_to_the_31_and_32() -> Result<()> {
    if !has("hardware") {
        return Ok(());
    }
    let mut x = RocArray::<u8>::zeros((1 << 31) + 8)?;
    x.set((1 << 31) + 5, 1)?;
    assert_eq!(x.argmax()?, 2_147_483_653);
    drop(x);

    let (rows, cols) = ((1 << 16) + 1, (1 << 16) + 16);
    let mut m = RocArray::<u8>::ones([rows, cols])?;
    m.set([rows - 1, cols - 2], 5)?;
    m += 1;
    let len = rows * cols;
    assert_eq!((m.sum()?, m.argmax()?), (2 * len as u64 + 4, len - 2));
    assert_eq!(m.view().reshape(len)?.reverse(0)?.argmax()?, 1);
    assert_eq!(m.sum_axis(0).eval()?.get(cols - 2)?, 2 * rows as u64 + 4);
    assert_eq!(m.sum_axis(1).eval()?.get(rows - 1)?, 2 * cols as u64 + 4);
    assert_eq!(m.t().to_owned()?.argmax()?, (cols - 1) * rows - 1);
    let ramp = RocArray::arange(0, rows, 1)?.reshape([rows, 1])?;
    let sum = (m.slice(s![.., 1..])? + ramp.cast::<u8>()).eval()?;
    assert_eq!((sum.get([rows - 2, 9])?, sum.get([rows - 1, cols - 3])?), (1, 6));
    drop(sum);
    let narrow = m.view().reshape([len / 16, 16])?;
    let centred = (&narrow - narrow.min_axis(1).insert_axis(1)).eval()?;
    assert_eq!((centred.sum()?, centred.argmax()?), (4, len - 2));
    Ok(())
}

/// A few elements that lie far apart reach the 64-bit form of each kind of pass, even on an emulated card.
#[test]
fn offsets_past_two_to_the_31() {
    if has("gpu") {
        Child::of(|| far_apart().unwrap())
            .map(|child| child.env("AMD_CARD_MEMORY_MIB", "4096").passes());
    }
}

fn far_apart() -> Result<()> {
    let (rows, columns) = (70, 300);
    let dense = (&RocArray::arange(0, rows * columns, 1)? % 101)
        .cast::<u8>()
        .eval()?
        .reshape([rows, columns])?;
    let mut m = RocArray::<u8>::zeros([rows, 1 << 25])?;
    m.slice_mut(s![.., ..columns])?.assign(&dense)?;
    let results = |x: ArrayView<u8>| -> Result<_> {
        let stencil =
            x.slice(s![2.., 1..-1])? + x.slice(s![1..-1, 2..])? + x.slice(s![1..-1, ..-2])?;
        let elements = [
            x.to_vec()?,
            x.t().to_owned()?.to_vec()?,
            stencil.to_vec()?,
            (&x - x.min_axis(1).insert_axis(1)).to_vec()?,
        ];
        Ok((
            elements,
            x.sum_axis(0).to_vec()?,
            x.sum_axis(1).to_vec()?,
            x.cumsum(0)?.to_vec()?,
            x.argmax()?,
        ))
    };
    let expected = Device::cpu().scope(|| results(dense.to_device(&Device::cpu())?.reverse(0)?))?;
    assert!(results(m.slice(s![..;-1, ..columns])?)? == expected);
    Ok(())
}
