use rocarray::prelude::*;
use rocarray::{Complex, Graph, bf16, f16, fuse};
use rocarray_tests::{Child, Random, on_emulator};

use super::{INF, checked, fails, only_fault, passes};

#[test]
fn the_fault_has_the_line_of_the_operator() {
    checked(|| {
        let x = RocArray::from(&[4.0f32, 0.0, -1.0, -9.0, f32::NAN]);
        let (roots, line) = (x.sqrt(), line!());
        let y = (roots * 2.0 + &x).eval().unwrap();
        // A reader on another thread has only the mark to go by.
        let marked = std::thread::scope(|scope| scope.spawn(|| y.to_vec()).join().unwrap());
        let fault = only_fault(Ok(()));
        assert_eq!(marked.unwrap_err().to_string(), fault.to_string());
        assert_eq!((fault.line(), fault.launched_at().line()), (line, line + 1));
        let text = fault.to_string();
        assert!(text.contains(&format!("\n  NaN from sqrt(-1.0)\n  at {}:{line}:", file!())));
        assert!(text.contains("\n  in work-item 2\n") && text.ends_with("1 more work-item failed"));
        assert!(y.to_vec().unwrap()[2].is_nan());

        // A product and a sum that a GPU fuses keep their own operands.
        let [a, b] = [[1.0f32, 0.0], [1.0, INF]].map(|x| RocArray::from(&x));
        fails((&a * &b + &a).eval(), "NaN from 0.0 * inf", 1);
        fails((&b * &b + -INF).eval(), "NaN from inf + -inf", 1);
        fails((&a / &a).gt(0.0).eval(), "NaN from 0.0 / 0.0", 1);
        fails(x.map(roc_fn!(|x: f32| (x + 2.0).ln())).sum(), "NaN from ln(-7.0)", 3);
        let z = RocArray::from(&[Complex::new(1.0f64, 0.0), Complex::new(f64::INFINITY, -2.0)]);
        fails((&z - &z).eval(), "NaN from (inf-2.0i) - (inf-2.0i)", 1);
        if on_emulator() {
            return;
        }
        fails((b.cast::<f16>() * f16::ZERO).eval(), "NaN from inf * 0.0", 1);
        fails(x.cast::<bf16>().asin().eval(), "NaN from asin(4.0)", 0);
        fails(x.cast::<f64>().powf(0.1).at(s![3..]).eval(), "NaN from powf(-9.0, 0.1)", 0);
        fails(a.mul_add(&b, 1.0).eval(), "NaN from mul_add(0.0, inf, 1.0)", 1);
        fails((&a % &a).eval(), "NaN from 0.0 % 0.0", 1);
        fails(b.div_floor(2.0).eval(), "NaN from div_floor(inf, 2.0)", 1);
        fails(z.sin().eval(), "NaN from sin((inf-2.0i))", 1);
    });
}

#[test]
fn a_nan_that_is_thrown_away_is_no_fault() {
    checked(|| {
        let x = RocArray::from(&[4.0f32, -1.0, -4.0, 9.0]).reshape([2, 2]).unwrap();
        let guarded = select(x.t().gt(0.0), x.sqrt().t(), 0.0);
        assert_eq!(passes(guarded.to_vec()), [2.0, 0.0, 0.0, 3.0]);
        assert_eq!(passes(x.sqrt().diagonal(0).pad(0, 1, 0, 7.0).to_vec()), [7.0, 2.0, 3.0]);
        fails(select(x.gt(-2.0), x.sqrt(), 0.0).tril(1).eval(), "NaN from sqrt(-1.0)", 1);
        if on_emulator() {
            return;
        }
        assert_eq!(passes(guarded.sum()), 5.0);
        let edges = RocArray::from(&[INF, -INF, 0.0]);
        assert_eq!(passes(edges.is_close(&edges, 0.0, 0.0).to_vec()), [true; 3]);
        assert_eq!(passes(edges.ln_add_exp(&edges).to_vec())[..2], [INF, -INF]);
        passes(edges.to_complex().sign().eval());
        passes(x.div_floor(0.0).eval());
        passes(x.map(roc_fn!(|x: f32| if x < 0.0 { f32::NAN } else { x.sqrt() })).sum());
    });
}

#[test]
fn reductions_name_their_row() {
    checked(|| {
        let m = RocArray::from(&[1.0, f32::NAN, INF, -INF, -INF, 0.0]).reshape([3, 2]).unwrap();
        fails(m.sum_axis(1).eval(), "NaN from inf + -inf in `sum_axis`", 1);
        fails(m.sqrt().max_axis(0).at(s![..1]).eval(), "NaN from sqrt(-inf)", 4);
        if on_emulator() {
            return;
        }
        assert!(passes(m.sum()).is_nan());
        fails(m.mean_axis(0).eval(), "NaN from inf + -inf in `mean_axis`", 0);
        fails(m.product_axis(1).eval(), "NaN from 0 * inf in `product_axis`", 2);
        fails(m.at(s![2]).variance(), "NaN from inf - inf in `variance`", 0);
        let mut long = vec![1.0f32; 300_001];
        long[7] = INF;
        assert_eq!(passes(RocArray::from(&long[..]).sum()), INF);
        long[300_000] = -INF;
        let long = RocArray::from(&long[..]);
        fails(long.sum(), "NaN from inf + -inf in `sum`", 0);
        fails(long.sqrt().sum(), "NaN from sqrt(-inf)", 300_000);
        let fault = only_fault(long.reduce(0.0, roc_fn!(|a: f32, b: f32| a + b)));
        assert_eq!(fault.expression(), "a + b");
    });
}

#[test]
fn a_block_or_a_graph_reports_its_first_nan() {
    checked(|| {
        let mut u = RocArray::from(&[9.0f32; 40]);
        let mut step = || u.update_at(s![1..-1], |u| (u.at(s![..-2]) - u.at(s![2..]) * 0.5).sqrt());
        let line = line!() - 1;
        passes(fuse(&mut step));
        fuse(|| (0..3).try_for_each(|_| step())).unwrap();
        let error = synchronize().unwrap_err();
        let first = &error.faults()[0];
        assert!(first.reason().starts_with("NaN from sqrt(-2.378"), "{error}");
        assert_eq!((first.line(), first.global_id().x), (line, 37));

        let mut x = RocArray::from(&[1.0f32, 0.0]);
        fails(fuse(|| (&x / &x).eval().map(drop)), "NaN from 0.0 / 0.0", 1);
        let (graph, line) = (passes(Graph::capture(|| x.update(|x| x / x))), line!());
        assert_eq!(only_fault(graph.launch()).line(), line);
    });
}

#[test]
fn checked_results_keep_their_bits() {
    let body = || {
        let mut random = Random(5);
        let numbers: Vec<_> = (0..999).map(|_| random.below(1 << 20) as f32 / 77_777.0).collect();
        let x = RocArray::from(&numbers[..]);
        let y = (&x * &x - x.roll(0, 1) * 1.1).abs().sqrt() * &x + 0.3;
        println!("results: {:?}", passes(y.to_vec()));
    };
    let results = |value| {
        let output = Child::of(body)?.env("ROCARRAY_CHECK_NAN", value).passes().stdout;
        Some(output.split_once("results").unwrap().1.lines().next().unwrap().to_owned())
    };
    let Some(plain) = results("0") else { return };
    assert_eq!(results("1"), Some(plain));
}
