//! Tiles: products on every kind of matrix core, maps, reductions, edges and faults.

use rocarray::prelude::*;
use rocarray::tiles::{Entry, PerColumn, PerRow, SharedTile, SumOf, Tile, pipeline};
use rocarray::{ArrayView, Device, Element, bf16, f16};
use rocarray_tests::{Random, has};

use crate::fault;

/// A number that holds small integers exactly.
trait Exact: Entry + PartialEq + std::fmt::Debug {
    fn of(n: i32) -> Self;
}

macro_rules! exact {
    ($($t:ty: $of:expr;)*) => {$(impl Exact for $t {
        fn of(n: i32) -> Self {
            $of(n)
        }
    })*};
}

exact! {
    f16: |n| f16::from_f32(n as f32);
    bf16: |n| bf16::from_f32(n as f32);
    f32: |n| n as f32;
    f64: f64::from;
    i8: |n| n as i8;
    i32: i32::from;
}

/// How a matrix lies in memory.
#[derive(Clone, Copy, Debug)]
enum Storage {
    /// Rows that start at multiples of 16 bytes, with other values between them.
    Padded,
    Dense,
    Transposed,
    Reversed,
}

struct Matrix<T: Element> {
    values: Vec<i32>,
    sides: [usize; 2],
    storage: Storage,
    array: RocArray<T>,
}

impl<T: Exact> Matrix<T> {
    fn random(sides @ [rows, columns]: [usize; 2], storage: Storage, random: &mut Random) -> Self {
        let values: Vec<_> = (0..rows * columns).map(|_| random.below(31) as i32 - 15).collect();
        let shape = match storage {
            Storage::Padded => [rows + 1, (columns + 1).next_multiple_of(16)],
            Storage::Transposed => [columns, rows.next_multiple_of(16)],
            _ => sides,
        };
        let stored = |n: usize| {
            let (i, j) = match (storage, n / shape[1], n % shape[1]) {
                (Storage::Transposed, j, i) => (i, j),
                (Storage::Reversed, i, j) => (rows - 1 - i, columns - 1 - j),
                (_, i, j) => (i, j),
            };
            T::of(if i < rows && j < columns { values[i * columns + j] } else { 99 })
        };
        let stored: Vec<_> = (0..shape[0] * shape[1]).map(stored).collect();
        Self { array: RocArray::from(&stored).reshape(shape).unwrap(), values, sides, storage }
    }

    fn view(&self) -> ArrayView<'_, T> {
        let [rows, columns] = self.sides;
        match self.storage {
            Storage::Transposed => self.array.t().slice(s![..rows, ..columns]),
            Storage::Reversed => self.array.slice(s![..;-1, ..;-1]),
            _ => self.array.slice(s![..rows, ..columns]),
        }
        .unwrap()
    }

    /// The product, with only the first `terms`.
    fn times(&self, right: &Self, terms: usize) -> Vec<i32> {
        let ([m, k], [_, n]) = (self.sides, right.sides);
        let sum = |at: usize| {
            (0..terms).map(|p| self.values[at / n * k + p] * right.values[p * n + at % n]).sum()
        };
        (0..m * n).map(sum).collect()
    }
}

/// Stores `a b`, and adds the product of their first tiles again, with the left one in registers.
#[roc_kernel]
fn product<
    T: Entry,
    S: SumOf<T>,
    const M: usize,
    const N: usize,
    const K: usize,
    const A: bool,
    const B: bool,
    const STAGES: usize,
>(
    zero: S,
    a: View<T, 2>,
    b: View<T, 2>,
    c: ViewMut<S, 3>,
) {
    let (row, column) = (M * group_id().y, N * group_id().x);
    let stages = shared::<[(SharedTile<T, M, K, A>, SharedTile<T, K, N, B>); STAGES]>();
    let mut sums = Tile::<S, M, N>::splat(zero);
    pipeline(
        stages,
        a.shape()[1].div_ceil(K),
        |step, (left, right)| {
            left.load(a, [row, K * step]);
            right.load(b, [K * step, column]);
        },
        |_, (left, right)| sums.add_product(left, right),
    );
    sums.store(&mut c, [0, row, column]);

    let right = &mut stages[0].1;
    right.load(b, [0, column]);
    barrier();
    sums.add_tile_product(&Tile::load(a, [row, 0]), right);
    sums.store(&mut c, [1, row, column]);
}

fn multiplies<
    T: Exact,
    S: Exact + SumOf<T>,
    const M: usize,
    const N: usize,
    const K: usize,
    const A: bool,
    const B: bool,
    const STAGES: usize,
>(
    group: usize,
) {
    use Storage::*;
    let mut random = Random(18);
    let [m, k, n] = [M + 3, 3 * K + 5, N + 8];
    for (left, right) in [(Padded, Padded), (Transposed, Transposed), (Dense, Reversed)] {
        let (a, b) = (
            Matrix::<T>::random([m, k], left, &mut random),
            Matrix::random([k, n], right, &mut random),
        );
        let (whole, again) = (a.times(&b, k), a.times(&b, K));
        // Only the first of these widths lets the stores be wide.
        let width = if matches!(left, Padded) { n + 8 } else { n + 1 };
        let mut c = RocArray::full([2, m + 1, width], S::of(7)).unwrap();
        product::<T, S, M, N, K, A, B, STAGES>(
            S::of(0),
            &a.view(),
            &b.view(),
            &mut c.slice_mut(s![.., ..m, ..n]).unwrap(),
        )
        .launch(Grid::groups([2, 2]).of(group))
        .unwrap();
        for (at, found) in c.to_vec().unwrap().into_iter().enumerate() {
            let (twice, i, j) = (at / width / (m + 1), at / width % (m + 1), at % width);
            let sum = || whole[i * n + j] + twice as i32 * again[i * n + j];
            assert_eq!(
                found,
                S::of(if i < m && j < n { sum() } else { 7 }),
                "at {twice}, {i}, {j} for {left:?}, {right:?}"
            );
        }
    }
}

#[test]
fn products_of_f16_are_exact() {
    multiplies::<f16, f32, 128, 48, 32, false, false, 3>(128);
    multiplies::<f16, f32, 32, 32, 16, true, true, 2>(64);
}

#[test]
fn products_of_bf16_are_exact() {
    multiplies::<bf16, f32, 128, 16, 64, true, true, 2>(256);
}

#[test]
fn products_of_i8_are_exact() {
    multiplies::<i8, i32, 64, 16, 48, false, false, 2>(64);
    multiplies::<i8, i32, 32, 16, 64, false, true, 2>(64);
}

#[test]
fn products_of_f32_are_exact() {
    multiplies::<f32, f32, 96, 16, 16, false, true, 3>(64);
    multiplies::<f32, f64, 32, 16, 32, false, false, 2>(64);
}

#[test]
fn products_of_f64_are_exact() {
    multiplies::<f64, f64, 32, 32, 16, true, false, 2>(64);
}

/// These take more time than the emulated card has.
#[test]
fn products_of_wide_tiles_are_exact() {
    if !has("hardware") {
        return;
    }
    multiplies::<f16, f32, 128, 256, 64, false, false, 2>(256);
    multiplies::<f16, f32, 64, 240, 128, true, true, 2>(128);
    multiplies::<bf16, f32, 256, 96, 16, true, false, 4>(128);
    multiplies::<f16, f32, 64, 192, 48, false, false, 3>(128);
    multiplies::<bf16, f32, 96, 64, 64, false, false, 3>(192);
    multiplies::<i32, i32, 128, 32, 16, true, false, 2>(64);
}

#[roc_kernel]
fn gathered<const BY_COLUMNS: bool>(chunks: &[usize], from: &[i16], out: ViewMut<i16, 2>) {
    let tile = shared::<SharedTile<i16, 48, 112, BY_COLUMNS>>();
    tile.gather(
        from,
        |i, j| if (i + j) % 3 == 0 { None } else { Some(chunks[(i + j) % chunks.len()]) },
    );
    barrier();
    for at in (local_id().x..48 * 112).step_by(group_size().x) {
        out[[at / 112, at % 112]] = tile.get(at / 112, at % 112);
    }
}

#[test]
fn a_gather_reads_whole_chunks_of_any_slice() -> rocarray::Result<()> {
    let (chunks, all) = ([4, 0, 2, 3, 1], RocArray::<i16>::arange(0, 47, 1)?);
    let (numbers, mut out) = (RocArray::from(&chunks), RocArray::zeros([48, 112])?);
    for (first, by_columns) in [(0, false), (3, false), (0, true)] {
        let (from, grid) = (all.slice(s![first..])?, Grid::groups(1).of(64));
        match by_columns {
            true => gathered::<true>(&numbers, &from, &mut out).launch(grid)?,
            false => gathered::<false>(&numbers, &from, &mut out).launch(grid)?,
        }
        let expected = (0..48 * 112).map(|at| {
            let within = if by_columns { at / 112 } else { at % 112 } % 8;
            let key = at / 112 + at % 112 - within;
            if key % 3 == 0 { 0 } else { (first + 8 * chunks[key % 5] + within) as i16 }
        });
        assert_eq!(out.to_vec()?, Vec::from_iter(expected));
    }
    let beyond =
        gathered::<false>(&RocArray::from(&[1, 5]), &all, &mut out).launch(Grid::groups(1).of(64));
    let text = fault(beyond).to_string();
    assert!(
        text.contains("chunk 5 is out of range for 5 chunks") && text.contains("tile.gather("),
        "{text}"
    );
    Ok(())
}

#[test]
fn tf32_rounds_its_terms_to_ten_bits() {
    #[roc_kernel]
    fn rounded(x: View<f32, 2>, out: ViewMut<f32, 2>) {
        let (left, right) = shared::<(SharedTile<f32, 32, 16>, SharedTile<f32, 16, 16>)>();
        left.load(x, [0, 0]);
        right.fill(|i, j| if i == j { 1.0 } else { 0.0 });
        barrier();
        let mut sums = Tile::splat(0.0);
        sums.add_product_tf32(left, right);
        sums.store(&mut out, [0, 0]);
    }
    let terms: Vec<_> = (0..32 * 16).map(|n| 1.0 + n as f32 / 4096.0).collect();
    let mut out = RocArray::zeros([32, 16]).unwrap();
    rounded(&RocArray::from(&terms).reshape([32, 16]).unwrap(), &mut out)
        .launch(Grid::groups(1).of(64))
        .unwrap();
    let expected: Vec<_> = terms.iter().map(|x| (x * 1024.0).round() / 1024.0).collect();
    assert_eq!(out.to_vec().unwrap(), expected);
}

#[test]
fn maps_and_reductions_see_each_element_once() {
    const M: usize = 320;
    const N: usize = 32;
    #[roc_kernel]
    fn reduce(x: View<i32, 2>, rows: &mut [i32], columns: &mut [i32], out: ViewMut<i16, 2>) {
        let tile = Tile::<i32, M, N>::load(x, [0, 0]);
        let (sums, most) = (tile.reduce_rows(|a, b| a + b), tile.reduce_columns(i32::max));
        sums.for_each(|sum, i| _ = atomic_add(&mut rows[i], sum));
        tile.reduce_columns(|a, b| a + b).for_each(|sum, j| _ = atomic_add(&mut columns[j], sum));
        let sums = sums.zip(&PerRow::from_fn(|i| i as i32), |sum, i| sum - i);
        let most = most.zip(&PerColumn::from_fn(|j| j as i32), |most, j| most + j);
        let mixed =
            tile.zip_rows(&sums, |x, sum| 3 * x + sum).zip_columns(&most, |x, most| x - most);
        mixed.map_indexed(|x, i, j| (x + (i % 7 * j) as i32) as i16).store(&mut out, [0, 0]);
    }
    let x = Matrix::<i32>::random([M, N], Storage::Dense, &mut Random(3));
    let (mut rows, mut columns) = (RocArray::zeros(M).unwrap(), RocArray::zeros(N).unwrap());
    let mut out = RocArray::zeros([M, N]).unwrap();
    reduce(&x.view(), &mut rows, &mut columns, &mut out)
        .launch(Grid::groups(1).of([32, 10]))
        .unwrap();
    let row = |i: usize| x.values[i * N..][..N].iter().sum::<i32>();
    let column = |j: usize| x.values[j..].iter().step_by(N);
    assert_eq!(rows.to_vec().unwrap(), Vec::from_iter((0..M).map(row)));
    assert_eq!(columns.to_vec().unwrap(), Vec::from_iter((0..N).map(|j| column(j).sum::<i32>())));
    let mixed = |at: usize| {
        let (i, j) = (at / N, at % N);
        (3 * x.values[at] + row(i) - i as i32 - column(j).max().unwrap() - j as i32
            + (i % 7 * j) as i32) as i16
    };
    assert_eq!(out.to_vec().unwrap(), Vec::from_iter((0..M * N).map(mixed)));
}

/// The work-items from `leaves` on return, and those from the length of `x` on fail.
#[roc_kernel]
fn troubled(
    corner: [usize; 2],
    leaves: &[usize],
    x: &[f32],
    a: View<f16, 2>,
    out: ViewMut<f32, 2>,
) {
    let terms = shared::<SharedTile<f16, 64, 64>>();
    terms.load(a, corner);
    let mut sums = Tile::splat(x[local_id().x]);
    barrier();
    sums.add_product(terms, terms);
    if local_id().x >= leaves[0] {
        return;
    }
    sums.add_product(terms, terms);
    sums.store(&mut out, [0, 0]);
}

fn trouble(corner: [usize; 2], leaves: usize, len: usize, group: usize) -> rocarray::Result<()> {
    let (a, x) = (RocArray::full([8, 8], f16::ONE)?, RocArray::zeros(len)?);
    troubled(corner, &RocArray::from(&[leaves]), &x, &a, &mut RocArray::zeros([8, 8])?)
        .launch(Grid::groups(1).of(group))
}

#[test]
fn a_corner_outside_the_view_is_a_fault_at_the_users_line() {
    let text = fault(trouble([0, 8], 128, 128, 128)).to_string();
    assert!(text.contains("axis 1") && text.contains("terms.load(a, corner)"), "{text}");
}

#[test]
fn a_work_item_that_fails_before_a_product_hangs_nothing() {
    for len in [127, 96, 5] {
        let text = fault(trouble([0, 0], 128, len, 128)).to_string();
        assert!(text.contains("x[local_id().x]"), "{text}");
    }
    trouble([0, 0], 128, 128, 128).and_then(|()| rocarray::synchronize()).unwrap();
}

/// With three stages, a product can be under way while the fetch fails.
#[test]
fn a_fetch_that_fails_beside_a_product_hangs_nothing() {
    #[roc_kernel]
    fn overrun(x: &[f16], out: ViewMut<f32, 2>) {
        let mut sums = Tile::<f32, 128, 16>::splat(0.0);
        pipeline(
            shared::<[(SharedTile<f16, 128, 16>, SharedTile<f16, 16, 16>); 3]>(),
            6,
            |step, (left, right)| {
                left.fill(|_, _| f16::ONE);
                right.fill(|i, j| x[256 * step + 16 * i + j]);
            },
            |_, (left, right)| sums.add_product(left, right),
        );
        sums.store(&mut out, [0, 0]);
    }
    for (len, group) in [(1019, 128), (800, 128), (1500, 256)] {
        let (x, mut out) = (RocArray::zeros(len).unwrap(), RocArray::zeros([8, 8]).unwrap());
        let text = fault(overrun(&x, &mut out).launch(Grid::groups(1).of(group))).to_string();
        assert!(text.contains("x[256 * step + 16 * i + j]"), "{text}");
    }
}

#[roc_kernel]
fn slipped(limit: usize, shift: usize, out: ViewMut<f32, 2>) {
    assert!(local_id().x != limit, "item {limit} gives up");
    barrier();
    Tile::<f32, 64, 16>::splat(0.0).store(&mut out, [local_id().x % 2 * shift, 0]);
}

#[test]
fn a_failed_assertion_is_reported_and_not_the_gap_that_it_leaves() {
    for limit in [0, 70] {
        let launch = slipped(limit, 0, &mut RocArray::zeros([8, 8]).unwrap())
            .launch(Grid::groups(1).of(128));
        let text = fault(launch).to_string();
        assert!(text.contains("gives up"), "{text}");
    }
}

#[test]
fn the_checking_mode_finds_corners_that_differ() {
    let mut out = Device::cpu().scope(|| RocArray::zeros([8, 8])).unwrap();
    let launch = || slipped(999, 1, &mut out).launch(Grid::groups(1).of(128));
    let text = Device::cpu().scope(|| fault(rocarray::with_cpu_checks(launch)).to_string());
    assert!(text.contains("different corners") && text.contains(".store("), "{text}");
}

#[test]
fn a_product_without_its_whole_group_is_a_fault() {
    for leaves in [127, 64, 1] {
        let text = fault(trouble([0, 0], leaves, 128, 128)).to_string();
        assert!(text.contains("sums.add_product(terms, terms)"), "{text}");
        assert!(text.contains("needs its whole group") || text.contains("has returned"), "{text}");
    }
}

#[test]
fn a_group_that_cannot_hold_a_tile_is_refused() {
    let text = trouble([0, 0], 128, 128, 96).unwrap_err().to_string();
    assert!(
        text.contains("tile of 64 rows") && text.contains("64 or 128 work-items, and not 96"),
        "{text}"
    );

    #[roc_kernel]
    fn uneven(out: ViewMut<f32, 2>) {
        Tile::<f32, 32, 16>::splat(0.0).store(&mut out, [0, 0]);
        Tile::<f32, 256, 16>::splat(0.0).store(&mut out, [0, 0]);
    }
    let mut out = RocArray::zeros([1, 1]).unwrap();
    let text = uneven(&mut out).launch(Grid::groups(1).of(64)).unwrap_err().to_string();
    assert!(text.contains("no size of group suits tiles of [32, 256] rows"), "{text}");
    let text = uneven(&mut out).launch(64).unwrap_err().to_string();
    assert!(text.contains("it uses tiles, which need whole groups"), "{text}");
}

#[test]
fn the_checking_mode_finds_a_missing_barrier() {
    #[roc_kernel]
    fn hasty(a: View<f32, 2>, out: ViewMut<f32, 2>) {
        let terms = shared::<SharedTile<f32, 32, 32>>();
        terms.load(a, [0, 0]);
        let mut sums = Tile::splat(0.0);
        sums.add_product(terms, terms);
        sums.store(&mut out, [0, 0]);
    }
    if Device::current().unwrap().is_cpu() {
        let (a, mut out) = (RocArray::ones([8, 8]).unwrap(), RocArray::zeros([8, 8]).unwrap());
        let text =
            fault(rocarray::with_cpu_checks(|| hasty(&a, &mut out).launch(Grid::groups(1).of(64))))
                .to_string();
        assert!(text.contains("race") && text.contains("sums.add_product"), "{text}");
    }
}
