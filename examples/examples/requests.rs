//! Serves good and bad requests as tasks of tokio's multi-threaded runtime, with a stream for each.
//! A task may resume on any thread, and still gets exactly its own outcome.
//!
//! Run it with `cargo run --release --features tokio --example requests`.

use std::sync::Arc;
use std::thread;
use std::time::Duration;

use rocarray::prelude::*;
use rocarray::{Result, range};

const TABLE: u32 = 1000;
const REQUESTS: u32 = 200;

#[roc_kernel]
fn look_up(table: &[f32], ids: &[u32], out: &mut [f32]) {
    let i = global_id().x;
    out[i] = table[ids[i] as usize];
}

/// Doubles the table's entries at `ids`.
async fn serve(number: u32, table: &RocArray<f32>, ids: &[u32]) -> Result<Vec<f32>> {
    let stream = Stream::new()?;
    // A scope belongs to a thread, so it holds no `await`.
    let answer = stream.scope(|| {
        range(&format!("request {number}"), || {
            let (ids, mut found) = (RocArray::from_slice(ids)?, RocArray::zeros(ids.len())?);
            look_up(table, &ids, &mut found).launch(ids.len())?;
            (&found * 2.0).eval()
        })
    })?;
    // This stands for any other wait, such as a database's.
    tokio::time::sleep(Duration::from_millis((number % 4).into())).await;
    stream.completion().await?;
    stream.scope(|| answer.to_vec())
}

/// Every third request has an id that is outside the table.
fn ids_of(number: u32) -> [u32; 2] {
    [number, if number.is_multiple_of(3) { TABLE + number } else { number + 1 }]
}

#[tokio::main(worker_threads = 4)]
async fn main() -> Result<()> {
    let table = Arc::new(RocArray::from_slice(&Vec::from_iter((0..TABLE).map(|id| id as f32)))?);
    let start = |number| {
        let table = table.clone();
        tokio::spawn(async move {
            let first_thread = thread::current().id();
            let outcome = serve(number, &table, &ids_of(number)).await;
            (outcome, thread::current().id() != first_thread)
        })
    };
    let tasks: Vec<_> = (0..REQUESTS).map(start).collect();

    let (mut refused, mut moved) = (Vec::new(), 0);
    for (number, task) in (0..).zip(tasks) {
        let ((outcome, has_moved), ids) = (task.await.expect("no task panics"), ids_of(number));
        moved += u32::from(has_moved);
        if ids[1] < TABLE {
            assert_eq!(outcome?, ids.map(|id| 2.0 * id as f32));
        } else {
            let error = outcome.expect_err("the id is out of bounds");
            let [fault] = error.faults() else { panic!("not one fault: {error}") };
            assert_eq!(fault.ranges(), [format!("request {number}")]);
            refused.push(error);
        }
    }
    let (bad, device) = (refused.len(), table.device());
    println!("{REQUESTS} requests on {device} got their own outcomes; {moved} changed threads");
    println!("{bad} were refused, the first with:\n\n{}", refused[0]);
    Ok(())
}
