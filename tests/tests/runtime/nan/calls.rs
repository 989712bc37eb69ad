use rocarray::prelude::*;
use rocarray::{linalg, nn};
use rocarray_tests::on_emulator;

use super::{INF, checked, fails, only_fault, passes};

#[test]
fn a_library_call_fails_as_a_whole() {
    checked(|| {
        let matrix = |x: [f32; 4]| RocArray::from(&x).reshape([2, 2]).unwrap();
        let (a, b) = (matrix([1.0, 2.0, INF, -INF]), matrix([1.0, 1.0, -1.0, 1.0]));
        fails(linalg::matmul_portable(&a, &b), "NaN from numbers in `matmul_portable`", 3);
        passes(linalg::matmul_portable(&a, &matrix([f32::NAN, 1.0, 1.0, 1.0])));
        passes(linalg::matmul_portable(&b, &b));
        if on_emulator() {
            return;
        }
        fails(a.matmul(&(&b * 2.0)), "NaN from numbers in `matmul`", 3);
        fails(b.sqrt().matmul(&b), "NaN from sqrt(-1.0)", 2);
        fails(b.sqrt().cumsum(1), "NaN from sqrt(-1.0)", 2);
        fails(a.cumsum(1), "NaN from numbers in `cumsum`", 3);
        fails(linalg::einsum("ij->i", [&a]), "NaN from numbers in `einsum`", 1);
        fails(linalg::corrcoef(b.at(s![..1])), "NaN from numbers in `corrcoef`", 0);
        fails(nn::avg_pool(&a, [2]).eval(), "NaN from numbers in `avg_pool`", 1);
        let (mut c, rows) = (matrix([0.0; 4]), RocArray::from(&[1u32, 1]));
        let values = a.at(s![1]).insert_axis(1);
        fails(c.scatter_add(&rows, values), "NaN from numbers in `scatter_add`", 2);
        fails(linalg::gemm(1.0, &a, &b, 0.0, &mut c), "NaN from numbers in `gemm`", 3);
        passes(linalg::gemm(f32::NAN, &b, &b, 0.0, &mut c));
        let fault = only_fault(a.accumulate(1, roc_fn!(|a: f32, b: f32| a + b)));
        assert_eq!((fault.reason(), fault.expression()), ("NaN from inf + -inf", "a + b"));
    });
}
