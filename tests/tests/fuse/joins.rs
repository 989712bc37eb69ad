//! Which statements share a launch.

use rocarray::fuse;
use rocarray::prelude::*;
use rocarray::random::Rng;

use crate::support::{Grid, explained, noise, same_bits};

#[test]
fn stages_are_recomputed_inside_a_stencil_and_the_explanation_names_their_lines() {
    let line = line!() + 4;
    let text = explained(&["1 launch: reads "], || {
        let f = noise(&[200], 1);
        same_bits(|| {
            let lap = (2.0 * f.at(s![1..-1]) - f.at(s![2..]) - f.at(s![..-2])).eval()?;
            let flux = (lap.at(s![1..]) * 0.3 - lap.at(s![..-1])).eval()?;
            Ok(vec![(f.at(s![2..-2]) - 0.1 * (flux.at(s![1..]) - flux.at(s![..-1]))).eval()?])
        });
    });
    for (own, is_temporary) in [(line, true), (line + 1, true), (line + 2, false)] {
        let place = format!("joins.rs:{own}:");
        let is_it = |text: &str| {
            text.starts_with("    ")
                && text.contains(&place)
                && text.ends_with("a temporary") == is_temporary
        };
        assert!(text.as_ref().is_none_or(|text| text.lines().any(is_it)), "{place} in {text:?}");
    }
}

#[test]
fn a_product_and_a_sum_in_two_statements_are_rounded_apart() {
    let x = RocArray::from(&[1.0f32 + f32::EPSILON]);
    let square = (1.0 + f32::EPSILON) * (1.0 + f32::EPSILON);
    let rest = fuse(|| (&(&x * &x).eval()? - square).eval()).unwrap();
    assert_eq!(rest.to_vec().unwrap(), [0.0]);
}

#[test]
fn several_results_come_from_one_pass_and_share_their_work() {
    let text = explained(&["1 launch: reads 1.95 KiB, writes 12 B"], || {
        let x = noise(&[500], 2);
        same_bits(|| {
            Ok(vec![
                x.floor().min_all().eval()?,
                x.floor().max_all().eval()?,
                x.floor().sum_all().eval()?,
            ])
        });
    });
    let first_plan =
        |text: &str| text.split("a block of").next().unwrap().matches("= floor").count();
    assert!(text.is_none_or(|text| first_plan(&text) == 1));
}

#[test]
fn the_explanation_says_why_two_statements_stay_apart() {
    let text = explained(&["a copy", "1 launch"], || {
        let x = noise(&[9], 3);
        same_bits(|| {
            let copy = x.clone();
            Ok(vec![(copy.at(s![1..]) + 1.0).eval()?, copy])
        });
    });
    assert!(
        text.is_none_or(|text| text.contains("not joined with what follows: it is needed later"))
    );
}

#[test]
fn a_gather_joins_the_sum_that_the_host_reads_and_keeps_its_value_and_its_fault() {
    explained(&["1 launch", "1 launch"], || {
        let (x, at) = (RocArray::from(&[1i32, 20, 300]), RocArray::from(&[2i32, 0, -1, 2, 7]));
        let mut line = 0;
        let (error, kept) = fuse(|| {
            line = line!() + 1;
            let picked = x.gather(&at)?;
            Ok(((&picked * 2).sum().unwrap_err(), picked))
        })
        .unwrap();
        let [fault] = error.faults() else { panic!("{error}") };
        assert_eq!((fault.kernel(), fault.line(), fault.failed_items()), ("gather", line, 2));
        std::thread::scope(|scope| scope.spawn(|| kept.to_vec().unwrap_err()).join().unwrap());
        assert_eq!(kept.to_vec().unwrap(), [300, 1, 0, 300, 0]);
        synchronize().unwrap();
    });
}

#[test]
fn concatenations_and_random_numbers_join_their_neighbours() {
    explained(&["1 launch: reads 48 B, writes 48 B"], || {
        let (x, y) = (noise(&[2, 2], 4), noise(&[2, 4], 5));
        same_bits(|| {
            let both = Grid::concatenate(1, &[(&x + 1.0).eval()?, y.clone()])?;
            let (mut rng, both) = (Rng::new(6), both.reshape([3, 4])?);
            Ok(vec![(&both * &rng.uniform::<f32>([3, 4])?).eval()?])
        });
    });
}

#[test]
fn small_statements_and_small_products_run_in_one_launch() {
    explained(&["a series of "], || {
        let n = 20;
        let (l, b) = (RocArray::from(vec![1.0f32; n * n]).reshape([n, n]).unwrap(), noise(&[n], 7));
        // Every sum is exact, in any order.
        same_bits(|| {
            let mut x = b.clone();
            for i in 1..n {
                let known = l.slice(s![i, ..i])?.matmul(&x.slice(s![..i])?)?;
                x.assign_at(s![i], b.at(s![i]) - &known)?;
            }
            Ok(vec![x])
        });
    });
}

#[test]
fn a_graph_joins_its_statements_and_keeps_the_marks_of_unrelated_results_apart() {
    let (mut a, mut b) = (RocArray::from(&[1i32, 2]), RocArray::from(&[10i32, 20]));
    let graph = Graph::capture(|| {
        let twice = (&a + &a).eval()?;
        a.assign(&twice)?;
        b.update(|b| b + b)
    })
    .unwrap();
    if !Device::current().unwrap().is_cpu() {
        assert!(format!("{graph:?}").starts_with("Graph(1 steps"), "{graph:?}");
    }
    graph.launch().unwrap();
    assert_eq!((a.to_vec().unwrap(), b.to_vec().unwrap()), (vec![2, 4], vec![20, 40]));
    let divisors = RocArray::from(&[1i32, 0]);
    a.update(|a| a / &divisors).unwrap();
    graph.launch().unwrap();
    synchronize().unwrap_err();
    let read =
        |x: &RocArray<i32>| std::thread::scope(|scope| scope.spawn(|| x.to_vec()).join().unwrap());
    assert_eq!(read(&b).unwrap(), [40, 80]);
    read(&a).unwrap_err();
}
