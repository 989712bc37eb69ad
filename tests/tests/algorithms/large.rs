//! Arrays whose positions do not fit in 32 bits. These need about 50 GiB on a real GPU, and are
//! checked there, by expressions.

use rocarray::Result;
use rocarray::prelude::*;
use rocarray_tests::has;

/// A prime, so that rows start at every place in a tile.
const PERIOD: usize = 65_537;

/// `rows` copies of one seeded row, and that row.
fn repeated(rows: usize) -> Result<(RocArray<u8>, Vec<u8>)> {
    let random = &mut rocarray_tests::Random(1);
    let row: Vec<_> = (0..PERIOD).map(|_| random.bits() as u8).collect();
    Ok((RocArray::from(&row).broadcast([rows, PERIOD])?.to_owned()?, row))
}

fn scans(m: &RocArray<u8>, row: &[u8]) -> Result<()> {
    let (rows, line) = (m.shape()[0], m.view().reshape(m.len())?);
    let prefixes: Vec<u64> = row
        .iter()
        .scan(0, |sum, &x| Some(std::mem::replace(sum, *sum + u64::from(x)) + u64::from(x)))
        .collect();
    let (total, prefixes) = (prefixes[PERIOD - 1], RocArray::from(prefixes));
    let index = RocArray::arange(0, rows as u64, 1)?.reshape([rows, 1])?;
    assert!(line.cumsum(0)?.reshape(m.shape())?.eq(&index * total + &prefixes).all()?);
    assert!(m.cumsum(1)?.eq(&prefixes).all()?);
    assert!(m.cumsum(0)?.eq((&index + 1) * m.cast::<u64>()).all()?);
    Ok(())
}

fn sorting_and_counting(m: &RocArray<u8>, row: &[u8]) -> Result<()> {
    let (rows, len) = (m.shape()[0], m.len());
    let count = |value: u8| (rows * row.iter().filter(|&&x| x == value).count()) as u64;
    let counts: Vec<_> = (0..=255).map(count).collect();
    assert_eq!(m.histogram(256, 0.0..=256.0)?.to_vec()?, counts);
    assert_eq!(m.histogram(1, 0.0..=256.0)?.item()?, len as u64);
    assert_eq!(m.unique_counts()?.1.to_vec()?, counts);

    let line = m.view().reshape(len)?;
    let sorted = line.sorted()?;
    assert!(sorted.slice(s![..-1])?.le(sorted.slice(s![1..])?).all()?);
    assert_eq!(sorted.searchsorted_right(255)?.item()?, len);

    // The order is the stable one if it sorts the keys, and rises wherever they tie.
    let order = line.argsort()?;
    assert!(line.gather(&order)?.eq(&sorted).all()?);
    let ties = sorted.slice(s![..-1])?.eq(sorted.slice(s![1..])?);
    assert!((!ties | order.slice(s![..-1])?.lt(order.slice(s![1..])?)).all()?);
    let mut back = RocArray::zeros(len)?;
    back.scatter(&order, &sorted)?;
    assert!(back.eq(&line).all()?);
    drop((order, back, sorted));

    let mut sorted_row = row.to_vec();
    sorted_row.sort();
    assert!(m.sorted()?.eq(&RocArray::from(sorted_row)).all()?);
    Ok(())
}

fn selection(m: &RocArray<u8>, row: &[u8]) -> Result<()> {
    let rows = m.shape()[0];
    let sevens: Vec<_> = (0..PERIOD).filter(|&i| row[i] == 7).collect();
    let starts = RocArray::arange(0, m.len(), PERIOD)?.reshape([rows, 1])?;
    let found = m.eq(7).nonzero()?.reshape([rows, sevens.len()])?;
    assert!(found.eq(&starts + &RocArray::from(sevens)).all()?);
    let others: Vec<_> = row.iter().copied().filter(|&x| x != 7).collect();
    assert!(m.masked(m.ne(7))?.reshape([rows, others.len()])?.eq(&RocArray::from(others)).all()?);
    Ok(())
}

/// One test, so that the two sizes never hold memory together.
#[test]
fn past_two_to_the_31_and_32() -> Result<()> {
    if !has("hardware") {
        return Ok(());
    }
    for rows in [(1 << 15) + 200, (1 << 16) + 400] {
        let (m, row) = repeated(rows)?;
        scans(&m, &row)?;
        sorting_and_counting(&m, &row)?;
        selection(&m, &row)?;
    }
    Device::current()?.pool().trim();
    Ok(())
}
