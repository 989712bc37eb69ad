//! What leaves a block has its value, however it leaves.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc;
use std::thread;

use rocarray::prelude::*;
use rocarray::{Error, Result, fuse};

#[test]
fn a_shape_error_comes_from_its_statement_and_the_work_before_it_is_done() {
    let (mut x, y) = (RocArray::from(&[1i32, 2]), RocArray::from(&[1i32, 2, 3]));
    let mut reached = false;
    let result = fuse(|| {
        x += 1;
        x.assign(&y)?;
        reached = true;
        Ok(())
    });
    assert!(matches!(result, Err(Error::Shape { .. })) && !reached);
    assert_eq!(x.to_vec().unwrap(), [2, 3]);
}

#[test]
fn a_panic_in_an_inner_block_queues_the_work_of_both() {
    let mut x = RocArray::from(&[1i32, 2]);
    let panicked = catch_unwind(AssertUnwindSafe(|| {
        fuse(|| {
            x += 1;
            fuse(|| -> Result<()> {
                x += 10;
                std::panic::resume_unwind(Box::new(()))
            })
        })
    }));
    assert!(panicked.is_err());
    assert_eq!(x.to_vec().unwrap(), [12, 13]);
}

#[test]
fn a_fault_goes_to_its_author_when_another_thread_needs_the_work_first() {
    let (x, zeros) = (RocArray::from(&[6i32, 8]), RocArray::from(&[0i32, 0]));
    let mut line = 0;
    fuse(|| {
        line = line!() + 1;
        rocarray::range("step", || (&x / &zeros).eval())?;
        let good = (&x + 1).eval()?;
        let read = || (good.to_vec().unwrap(), synchronize().is_ok());
        assert_eq!(thread::scope(|scope| scope.spawn(read).join().unwrap()), (vec![7, 9], true));
        Ok(())
    })
    .unwrap();
    let error = synchronize().unwrap_err();
    let [fault] = error.faults() else { panic!("{error}") };
    assert_eq!(
        (fault.line(), fault.failed_items(), fault.ranges()),
        (line, 2, &["step".to_owned()][..])
    );
}

#[test]
fn a_fault_of_another_thread_comes_before_the_one_that_it_led_to() {
    let program = || {
        let (ones, mut x) = (RocArray::from(&[1i32; 3]), RocArray::from(&[0i32, 1, 2]));
        x.update(|x| &ones / x)?;
        let divide_again = || {
            x.update(|x| &ones / x).unwrap();
            let error = synchronize().unwrap_err();
            Vec::from_iter(error.faults().iter().map(|fault| fault.failed_items()))
        };
        let failed = thread::scope(|scope| scope.spawn(divide_again).join().unwrap());
        assert!(synchronize().is_err());
        Ok(failed)
    };
    assert_eq!(program().unwrap(), [1, 2]);
    assert_eq!(fuse(program).unwrap(), [1, 2]);
}

#[test]
fn arrays_go_round_between_threads_that_are_all_inside_blocks() {
    let weights = RocArray::from(&[1i32, 2]);
    let ((to_second, for_second), (to_first, for_first)) = (mpsc::channel(), mpsc::channel());
    to_first.send(RocArray::from(&[0i32, 0])).unwrap();
    let pass_on = |from: mpsc::Receiver<RocArray<i32>>, to: mpsc::Sender<_>| {
        let each = || {
            (0..50).try_for_each(|_| {
                (&from.recv().unwrap() + &weights).eval().map(|sum| to.send(sum).unwrap())
            })
        };
        fuse(each).unwrap();
        from
    };
    let for_first = thread::scope(|scope| {
        scope.spawn(|| pass_on(for_second, to_first));
        pass_on(for_first, to_second)
    });
    assert_eq!(for_first.recv().unwrap().to_vec().unwrap(), [100, 200]);
}

#[test]
fn unified_memory_is_written_in_place_and_a_stream_takes_its_work_with_it() {
    let mut x = RocArray::<i32>::unified(2).unwrap();
    fuse(|| {
        Stream::new()?.scope(|| x.update(|x| x + 1))?;
        x += 2;
        assert_eq!(x.as_slice()?, [3, 3]);
        Ok(())
    })
    .unwrap();
}
