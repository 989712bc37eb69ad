//! Seeded damage to the texts and messages that this crate parses and no public function takes.

use rocarray_tests::Random;

/// Calls `read` with many damaged copies of `sample`.
pub(crate) fn each_mutation(sample: &[u8], mut read: impl FnMut(&[u8])) {
    let mut random = Random(sample.len() as u64);
    for _ in 0..3000 {
        let mut bytes = sample.to_vec();
        for _ in 0..=random.below(4) {
            let (at, from) = (random.below(bytes.len() + 1), random.below(sample.len()));
            let insert = [
                &sample[from..sample.len().min(from + 9)],
                b"\xff\xff\xff\xff",
                "é".as_bytes(),
                b"",
            ];
            let end = bytes.len().min(at + random.below(9));
            bytes.splice(at..end, insert[random.below(4)].iter().copied());
        }
        read(&bytes);
    }
}
