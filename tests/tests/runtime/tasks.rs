//! Futures have no thread, so a task gets its own faults wherever it resumes.

use rocarray::prelude::*;

use crate::support::*;

fn awaited(future: impl IntoFuture<Output = rocarray::Result<()>>) -> Vec<String> {
    reasons(block_on(future, || {}))
}

/// Queues a request on the current stream. One with a tag fails.
fn request(tag: Option<u32>) -> RocArray<u32> {
    let mut x = array(2, 1);
    tag.into_iter().for_each(|tag| fail(&mut x, tag).launch(1).unwrap());
    (&x * 2).eval().unwrap()
}

#[test]
fn a_future_returns_the_faults_that_another_thread_launched() {
    let streams = [(); 3].map(|()| Stream::new().unwrap());
    let answers = [Some(1), None, Some(2)].into_iter().zip(&streams);
    let answers: Vec<_> = answers.map(|(tag, stream)| stream.scope(|| request(tag))).collect();
    let event = streams[2].record().unwrap();
    elsewhere(|| {
        assert_eq!(awaited(streams[1].completion()), NONE);
        assert_eq!(awaited(streams[0].completion()), ["tag 1"]);
        assert_eq!(awaited(event), ["tag 2"]);
        assert_eq!(awaited(streams[0].completion()), NONE);
        assert_all(&answers[1], 2);
        // Another task on this thread has heard nothing.
        assert_eq!(reasons(answers[0].to_vec()), ["tag 1"]);
    });
    synchronize().unwrap();
}

#[test]
fn a_task_whose_fault_another_has_awaited_still_cannot_read_its_answer() {
    let (bad, after_bad) = (request(Some(1)), Event::record().unwrap());
    let (good, after_good) = (request(None), Event::record().unwrap());
    assert_eq!(awaited(after_good), ["tag 1"]);
    assert_eq!(awaited(after_bad), NONE);
    assert_all(&good, 2);
    assert_eq!(reasons(bad.to_vec()), ["tag 1"]);
}

#[test]
fn a_future_covers_the_launches_that_its_stream_s_inputs_stem_from() {
    let [first, second] = [(); 2].map(|()| Stream::new().unwrap());
    let x = first.scope(|| request(Some(1)));
    let _y = second.scope(|| x.clone());
    assert_eq!(elsewhere(|| awaited(second.completion())), ["tag 1"]);

    let x = first.scope(|| request(Some(2)));
    let _y = elsewhere(|| second.scope(|| x.clone()));
    assert_eq!(elsewhere(|| awaited(second.completion())), ["tag 2"]);

    let _x = first.scope(|| request(Some(3)));
    second.wait(&first.record().unwrap()).unwrap();
    assert_eq!(elsewhere(|| awaited(second.completion())), ["tag 3"]);
    synchronize().unwrap();
}

#[test]
fn a_request_that_overwrites_another_s_buffer_does_not_get_its_fault() {
    let [bad, good] = [(); 2].map(|()| Stream::new().unwrap());
    let [mut input, mut direct, mut replayed] = [(); 3].map(|()| array(2, 0));
    let mut host = PinnedArray::zeros(2).unwrap();
    let graph = Graph::capture(|| replayed.assign(&input)).unwrap();
    let answers = [(&bad, Some(1)), (&good, None)].map(|(stream, tag)| {
        stream.scope(|| {
            input.assign(&request(tag)).and_then(|()| graph.launch()).unwrap();
            direct.assign(&replayed + 1).and_then(|()| host.copy_from(&direct)).unwrap();
            direct.clone()
        })
    });
    assert_eq!(awaited(good.completion()), NONE);
    good.scope(|| assert_all(&answers[1], 3));
    assert_eq!(awaited(bad.completion()), ["tag 1"]);
}

#[test]
fn an_event_outlives_its_stream_and_covers_nothing_of_the_next() {
    let event = {
        let stream = Stream::new().unwrap();
        stream.scope(|| request(Some(1)));
        stream.record().unwrap()
    };
    let next = Stream::new().unwrap();
    let good = next.scope(|| request(None));
    assert_eq!(awaited(next.completion()), NONE);
    assert_eq!(awaited(event), ["tag 1"]);
    assert_all(&good, 2);
}
