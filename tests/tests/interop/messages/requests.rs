//! Non-blocking messages, gathers and scatters.

use std::{mem, thread};

use rocarray::interop::{ArrayCommunicator, Reduction};
use rocarray::prelude::*;
use rocarray::{Graph, Result, fuse};

use super::{on_ranks, refused, stamp};

/// Long enough that MPI sends it only once the receiver has given it a place.
const LONG: usize = 100_000;

/// One job runs all the cases, since a job takes longer to start than they take to run.
#[test]
fn requests_gathers_and_scatters() {
    on_ranks(3, |ranks, me| {
        requests_end_in_any_order(ranks, me)?;
        fuse(|| requests_end_in_any_order(ranks, me))?;
        blocking_calls_advance_requests(ranks, me)?;
        abandoned_requests_touch_no_array(ranks, me)?;
        bad_requests_are_errors(ranks, me)?;
        uneven_parts_are_gathered_and_scattered(ranks, me)?;
        bad_gathers_and_scatters_fail_on_every_rank(ranks, me)?;
        a_message_that_is_never_received_does_not_end_the_job(ranks, me)
    });
}

/// The communicator is dropped next.
fn a_message_that_is_never_received_does_not_end_the_job(
    ranks: &mut ArrayCommunicator,
    me: i32,
) -> Result<()> {
    let mut ones = RocArray::from(&[1]);
    let stray = ranks.start_send(&ones, ring(me).0)?;
    ranks.wait(stray)?;
    ranks.all_reduce(&mut ones, Reduction::Sum)?;
    assert_eq!(ones.to_vec()?, [3]);
    Ok(())
}

fn ring(me: i32) -> (i32, i32) {
    ((me + 1) % 3, (me + 2) % 3)
}

/// An array that a fault marks, of which the calling thread has not been told.
pub(super) fn spoiled(len: usize) -> RocArray<i32> {
    let spoil = move || {
        let mut x = RocArray::zeros(len).unwrap();
        stamp(1, &mut x).launch(len + 1).unwrap();
        assert!(synchronize().is_err());
        x
    };
    thread::spawn(spoil).join().unwrap()
}

fn requests_end_in_any_order(ranks: &mut ArrayCommunicator, me: i32) -> Result<()> {
    let (next, previous) = ring(me);
    let (mut own, mut long) = (RocArray::zeros(LONG)?, spoiled(LONG));
    let (mut short, mut from_self) = (RocArray::from(&[0; 4]), RocArray::from(&[0]));
    let mut odd = short.slice_mut(s![1..;2])?;
    stamp(me, &mut own).launch(LONG)?;
    let mut requests = vec![ranks.start_send(&own, next)?];
    stamp(10 + me, &mut own).launch(LONG)?;
    requests.extend([
        ranks.start_receive(&mut long, previous)?,
        ranks.start_receive(&mut odd, previous)?,
        ranks.start_send(&own.slice(s![..4;2])?, next)?,
        ranks.start_send(&own.slice(s![0])?, me)?,
    ]);
    drop(own);
    ranks.receive(&mut from_self, me)?;
    while !ranks.is_finished(&requests[2])? {
        thread::yield_now();
    }
    requests.into_iter().rev().try_for_each(|request| ranks.wait(request))?;
    assert!(long.to_vec()? == [previous; LONG]);
    assert_eq!(short.to_vec()?, [0, 10 + previous, 0, 10 + previous]);
    assert_eq!(from_self.item()?, 10 + me);
    Ok(())
}

fn blocking_calls_advance_requests(ranks: &mut ArrayCommunicator, me: i32) -> Result<()> {
    let (next, previous) = ring(me);
    let (own, mut got) = (RocArray::from(vec![me; LONG]), RocArray::<i32>::zeros(LONG)?);
    let request = ranks.start_receive(&mut got, previous)?;
    ranks.send(&own, next)?;
    ranks.wait(request)?;
    assert!(got.to_vec()? == [previous; LONG]);

    // Rank 0 is in the reduction while rank 1 still waits to send to it.
    let request = (me == 0).then(|| ranks.start_receive(&mut got, 1)).transpose()?;
    ranks.all_reduce(&mut RocArray::from(&[0]), Reduction::Sum)?;
    if me == 1 {
        ranks.send(&own, 0)?;
    }
    ranks.all_reduce(&mut RocArray::from(&[0]), Reduction::Sum)?;
    request.map_or(Ok(()), |request| ranks.wait(request))?;
    assert_eq!(got.get(LONG - 1)?, if me == 0 { 1 } else { previous });
    Ok(())
}

fn abandoned_requests_touch_no_array(ranks: &mut ArrayCommunicator, me: i32) -> Result<()> {
    let (next, previous) = ring(me);
    let [mut forgotten, mut dropped, mut got] = [-1; 3].map(|x| RocArray::from(vec![x; LONG]));
    mem::forget(ranks.start_receive(&mut forgotten, previous)?);
    drop(ranks.start_receive(&mut dropped, previous)?);
    drop(forgotten);
    let reused = RocArray::from(vec![-2; LONG]);
    for round in 0..3 {
        let request = ranks.start_send(&RocArray::from(vec![10 * round + me; LONG]), next)?;
        if round == 0 { mem::forget(request) } else { drop(request) }
    }
    ranks.receive(&mut got, previous)?;
    assert!(got.to_vec()? == [20 + previous; LONG]);
    assert!(dropped.to_vec()? == [-1; LONG] && reused.to_vec()? == [-2; LONG]);
    Ok(())
}

fn bad_requests_are_errors(ranks: &mut ArrayCommunicator, me: i32) -> Result<()> {
    let mut x = RocArray::from(&[me; 4]);
    refused(ranks.start_send(&x, 3), "rank 3 is not in 0..3");
    refused(Graph::capture(|| ranks.start_send(&x, 0).map(drop)), "while capturing a graph");
    let request = ranks.start_receive(&mut x, me)?;
    refused(ranks.wait(request), "would wait for itself");
    ranks.send(&x, me)?;
    if me == 0 {
        let requests = [
            ranks.start_send(&RocArray::from(vec![9; LONG]), 1)?,
            ranks.start_send(&RocArray::from(&[9f32; 4]), 1)?,
        ];
        refused(ranks.start_send(&spoiled(4), 1), "index out of bounds");
        requests.into_iter().try_for_each(|request| ranks.wait(request))?;
    } else if me == 1 {
        for expected in ["100000 elements, but shape [4] has 4", "another type", "failed to send"] {
            let request = ranks.start_receive(&mut x, 0)?;
            refused(ranks.wait(request), expected);
        }
    }
    assert_eq!(x.to_vec()?, [me; 4]);
    Ok(())
}

fn uneven_parts_are_gathered_and_scattered(ranks: &mut ArrayCommunicator, me: i32) -> Result<()> {
    let rows = [2, 0, 1][me as usize];
    let mut part = RocArray::from(&[10 * me, 1, 2, 3][..2 * rows]).reshape([rows, 2])?;
    let whole = ranks.gather(&part, 1)?;
    let expected = (me == 1).then(|| (vec![3, 2], vec![0, 1, 2, 3, 20, 1]));
    assert_eq!(whole.map(|x| (x.shape().to_vec(), x.to_vec().unwrap())), expected);

    let whole = RocArray::from(&[4, 5, 6, 7, 8, 9]).reshape([3, 2])?.to_device(&Device::cpu())?;
    ranks.scatter((me == 2).then_some(&whole), &mut part, 2)?;
    assert_eq!(part.to_vec()?, [&[4, 5, 6, 7][..], &[], &[8, 9]][me as usize]);

    let all = ranks.gather(&RocArray::from(&[me]).slice(s![0])?, 0)?;
    assert_eq!(all.map(|x| x.to_vec().unwrap()), (me == 0).then(|| vec![0, 1, 2]));
    Ok(())
}

fn bad_gathers_and_scatters_fail_on_every_rank(
    ranks: &mut ArrayCommunicator,
    me: i32,
) -> Result<()> {
    let mut x = RocArray::from(&[me; 2]);
    refused(ranks.gather(&x, me), "different things");
    refused(ranks.gather(&RocArray::<i32>::zeros([1, me as usize])?, 0), "do not fit together");
    let on = |rank, own| if me == rank { own } else { "failed on rank" };
    refused(ranks.gather(&if me == 1 { spoiled(2) } else { x.clone() }, 0), on(1, "out of bounds"));
    refused(ranks.scatter(Some(&spoiled(6)), &mut x, 0), on(0, "out of bounds"));
    refused(
        ranks.scatter(Some(&x.clone()), &mut x, 0),
        on(0, "[2], but the ranks' parts make [6]"),
    );
    refused(ranks.scatter(None::<&RocArray<i32>>, &mut x, 0), on(0, "needs the whole array"));
    assert_eq!(x.to_vec()?, [me; 2]);
    Ok(())
}
