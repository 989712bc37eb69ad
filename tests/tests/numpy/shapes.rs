//! Making arrays, and rearranging their elements.

use crate::harness::*;
use rocarray::{Result, broadcast_shapes};

#[test]
fn creation() -> Result<()> {
    let x = Inputs::new(1).ordinary::<i32>([3, 4]);
    let np = numpy!(x);
    np.exact(RocArray::from(&[1.5, 2.5]), "np.asarray([1.5, 2.5])");
    np.exact(RocArray::<f32>::zeros([2, 0, 3]), "np.zeros((2, 0, 3))");
    np.exact(
        (RocArray::<i32>::ones(3), RocArray::full([2, 2], 7)),
        "np.ones(3, int), np.full((2, 2), 7)",
    );
    np.exact(RocArray::zeros_like(x.t()), "np.zeros_like(x.T)");
    np.exact(
        (RocArray::ones_like(&x), RocArray::full_like(x.diff(0), 9)),
        "np.ones_like(x), np.full_like(x[1:], 9)",
    );
    np.exact(
        (RocArray::arange(9, -4, -3), RocArray::arange(0, 0, 1)),
        "np.arange(9, -4, -3), np.arange(0)",
    );
    np.near(RocArray::linspace(-1e300, 1e300, 7), "np.linspace(-1e300, 1e300, 7)", 1);
    np.exact(RocArray::<f64>::eye(3), "np.eye(3)");
    np.exact(RocArray::<f64>::ones([3, 5])?.triu(1).tril(1), "np.eye(3, 5, 1)");
    np.exact(
        (x.triu(-1), x.tril(1), x.diagonal(1)),
        "np.triu(x, -1), np.tril(x, 1), np.linalg.diagonal(x, offset=1)",
    );
    let (rows, columns) = (x.slice(s![.., 0])?, x.slice(s![1, ..;-1])?);
    let [i, j] = Expr::meshgrid([&rows, &columns]);
    np.exact((&i, &j), "tuple(np.meshgrid(x[:, 0], x[1, ::-1], indexing='ij'))");
    np.exact((j, i), "tuple(np.meshgrid(x[1, ::-1], x[:, 0]))");
    Ok(())
}

#[test]
fn views() -> Result<()> {
    let x = Inputs::new(2).extreme::<f32>([2, 1, 3, 4]);
    let (np, memory) = (numpy!(x), scattered(&x));
    let (view, e) = (memory.view(), x.at(s![..]) * 1.0);
    np.exact((view.squeeze(1), e.squeeze(LAST - 2)), "np.squeeze(x, 1), np.squeeze(x, -3)");
    np.exact(
        (view.insert_axis(LAST), e.insert_axis(LAST - 4)),
        "np.expand_dims(x, -1), np.expand_dims(x, -5)",
    );
    np.exact(
        (view.move_axis(0, LAST), e.move_axis(LAST, 1)),
        "np.moveaxis(x, 0, -1), np.moveaxis(x, -1, 1)",
    );
    np.exact(view.permute([LAST, 0, LAST - 1, 1]), "np.permute_dims(x, (-1, 0, -2, 1))");
    np.exact(view.reverse(LAST), "np.flip(x, -1)");
    np.exact(e.reshape([4, INFER]), "np.reshape(x, (4, -1))");
    np.exact(x.at(s![..0]).reshape([INFER, 5]), "np.reshape(x[:0], (-1, 5))");
    np.exact(view.unstack(LAST - 1)?, "np.unstack(x, axis=-2)");
    np.exact(view.at_axis(LAST, 1..), "x[..., 1:]");
    np.exact(view.roll(LAST, -5), "np.roll(x, -5, -1)");
    let shape = broadcast_shapes(&[x.shape(), &[5, 1, 1], &[]])?;
    np.exact(&shape[..], "np.broadcast_shapes(x.shape, (5, 1, 1), ())");
    np.exact(view.broadcast(&shape), "np.broadcast_to(x, (2, 5, 3, 4))");
    np.exact(e.broadcast(&shape), "np.broadcast_arrays(x, np.ones((5, 1, 1)))[0]");

    np.fails(view.squeeze(0), "np.squeeze(x, 0)");
    np.fails(view.insert_axis(LAST - 5), "np.expand_dims(x, -6)");
    np.fails(view.move_axis(0, 4), "np.moveaxis(x, 0, 4)");
    np.fails(e.reshape([5, INFER]), "x.reshape(5, -1)");
    np.fails(e.reshape([INFER, INFER]), "x.reshape(-1, -1)");
    np.fails(x.at(s![..0]).reshape([0, INFER]), "x[:0].reshape(0, -1)");
    Ok(())
}

#[test]
fn positions_from_the_end_beside_any_integer() -> Result<()> {
    let x = RocArray::arange(0, 9, 1)?;
    let np = numpy!(x);
    let (n, k) = (2usize, 3u32);
    np.exact((x.at(s![n..-1]), x.at(s![..-k]), x.at(s![-n])), "x[2:-1], x[:-3], x[-2]");
    np.exact((x.at(s![-(n + 4)..=7]), x.at(s![n..-k;2])), "x[-6:8], x[2:-3:2]");
    np.exact((x.at(s![..-n - 1]), x.at(s![-7 + n..])), "x[:-3], x[-5:]");
    np.exact(x.at(s![..;-n]), "x[::-2]");
    np.exact((x.at(s![2..;-1]), x.at(s![..=2;-1])), "x[:1:-1], x[2::-1]");
    assert!(x.slice(s![-u64::MAX..]).is_err() && x.slice(s![n..-5_000_000_000]).is_err());
    Ok(())
}

fn repeats_and_joins<T: Sample + rocarray::Number>() -> Result<()> {
    let mut inputs = Inputs::new(3);
    let (x, y) = (inputs.extreme::<T>([3, 5]), inputs.ordinary::<T>([5, 3]));
    let (np, memory) = (numpy!(x, y), scattered(&x));
    let (view, none) = (memory.view(), x.at(s![.., ..0]));
    np.exact(
        (view.repeat(LAST, 3), x.repeat(0, 2), x.repeat(0, 0)),
        "np.repeat(x, 3, -1), np.repeat(x, 2, 0), np.repeat(x, 0, 0)",
    );
    np.exact(
        (view.tile(2), x.tile([2, 3, 1]), x.tile([0, 2])),
        "np.tile(x, 2), np.tile(x, (2, 3, 1)), np.tile(x, (0, 2))",
    );
    np.exact((view.diff(LAST), y.diff(0).diff(0)), "np.diff(x), np.diff(y, 2, 0)");
    np.exact((none.diff(1), x.at(s![..1]).diff(0)), "np.diff(x[:, :0]), np.diff(x[:1], axis=0)");
    np.exact(Expr::concatenate(LAST, (&x, y.t(), -&view)), "np.concat((x, y.T, -x), axis=-1)");
    np.exact(Expr::concatenate(1, (&none, &x, &none)), "x");
    np.exact(Expr::concatenate(0, [&none, &none]), "np.concat([x[:, :0]] * 2)");
    np.exact(Expr::stack(LAST, (&x, y.t())), "np.stack((x, y.T), -1)");
    np.exact(RocArray::concatenate(LAST, &[x.view(), y.t()]), "np.concat((x, y.T), axis=-1)");
    np.exact(RocArray::stack(LAST - 1, &[x.view(), y.t()]), "np.stack((x, y.T), -2)");

    np.fails(Expr::concatenate(0, (&x, &y)), "np.concat((x, y))");
    np.fails(Expr::stack(0, (&x, &y)), "np.stack((x, y))");
    np.fails(x.repeat(2, 2), "np.repeat(x, 2, 2)");
    np.fails(x.repeat(0, 1 << 62), "np.repeat(x, 1 << 62, 0)");
    np.fails(x.tile([1 << 40, 1 << 40]), "np.broadcast_to(x, (1 << 40, 1 << 40, 3, 5))");
    Ok(())
}
for_types!(repeats_and_joins: u8, c64);
